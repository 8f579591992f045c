package github

import (
	"context"
	"net/url"
)

const (
	codeAlertLine view = `number state rule=rule.id severity=rule.severity security_severity=rule.security_severity_level tool=tool.name
		message=most_recent_instance.message.text path=most_recent_instance.location.path line=most_recent_instance.location.start_line`
	// secretAlertLine names neither the secret nor the resolution's comment, which can quote it.
	// Older servers send both, whatever hide_secret says.
	secretAlertLine view = `number state secret_type resolution validity publicly_leaked created_at url=html_url
		path=first_location_detected.path line=first_location_detected.start_line`
)

func codeSecurityTools() []mcpTool {
	return []mcpTool{
		{
			"list_code_scanning_alerts",
			"List code scanning alerts.",
			paged(
				choiceParam("state", "open closed dismissed fixed"),
				choiceParam("severity", "critical high medium low warning note error"),
				stringParam("ref", ""),
				stringParam("tool_name", ""),
			),
			func(ctx context.Context, t *toolCall) (result, error) {
				query := t.query("state", "severity", "ref", "tool_name")
				return t.list(ctx, listing{path: t.below("/code-scanning/alerts"), query: query, view: codeAlertLine})
			},
		},
		{
			"get_code_scanning_alert",
			"Read a code scanning alert, with its rule's advice.",
			[]param{required(numberParam("alertNumber", ""))},
			func(ctx context.Context, t *toolCall) (result, error) {
				return t.one(
					ctx,
					"/code-scanning/alerts/"+t.args["alertNumber"],
					nil,
					codeAlertLine+" description=rule.description help=rule.help ref=most_recent_instance.ref dismissed_reason url=html_url",
				)
			},
		},
	}
}

func secretProtectionTools() []mcpTool {
	return []mcpTool{
		{"list_secret_scanning_alerts", "List secret scanning alerts. The secrets themselves are never shown.", paged(
			choiceParam("state", "open resolved"), stringParam("secret_type", "Types, separated by commas"),
			choiceParam("resolution", "false_positive wont_fix revoked pattern_edited pattern_deleted used_in_tests"),
		), func(ctx context.Context, t *toolCall) (result, error) {
			query := t.query("state", "secret_type", "resolution")
			query.Set("hide_secret", "true")
			return t.list(ctx, listing{path: t.below("/secret-scanning/alerts"), query: query, view: secretAlertLine})
		}},
		{
			"get_secret_scanning_alert",
			"Read a secret scanning alert. The secret itself is never shown.",
			[]param{required(numberParam("alertNumber", ""))},
			func(ctx context.Context, t *toolCall) (result, error) {
				return t.one(ctx, "/secret-scanning/alerts/"+t.args["alertNumber"], url.Values{"hide_secret": {"true"}},
					secretAlertLine)
			},
		},
	}
}
