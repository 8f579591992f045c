package mcpserver

import (
	"context"
	"net/url"
)

const (
	codeAlertLine view = `number state rule=rule.id severity=rule.severity
		security_severity=rule.security_severity_level tool=tool.name message=most_recent_instance.message.text
		path=most_recent_instance.location.path line=most_recent_instance.location.start_line`
	codeAlertDetail view = codeAlertLine +
		" description=rule.description help=rule.help ref=most_recent_instance.ref dismissed_reason url=html_url"
	// secretAlertLine leaves out the secret, and the resolution's comment, which may quote the secret. Older servers
	// send both even when hide_secret is set.
	secretAlertLine view = `number state secret_type resolution validity publicly_leaked created_at url=html_url
		path=first_location_detected.path line=first_location_detected.start_line`
)

func codeSecurityTools() []toolSpec {
	return []toolSpec{
		{
			"list_code_scanning_alerts",
			"List code scanning alerts.",
			paged(choiceParam("state", "open closed dismissed fixed"),
				choiceParam("severity", "critical high medium low warning note error"), stringParam("ref", ""),
				stringParam("tool_name", "")),
			func(ctx context.Context, t *toolCall) (result, error) {
				query := t.query("state", "severity", "ref", "tool_name")
				return t.list(ctx,
					listing{path: t.repoPath("/code-scanning/alerts"), query: query, view: codeAlertLine})
			},
		},
		{
			"get_code_scanning_alert",
			"Read a code scanning alert, with its rule's advice.",
			[]param{required(numberParam("alertNumber", ""))},
			func(ctx context.Context, t *toolCall) (result, error) {
				return t.fetchObject(ctx, "/code-scanning/alerts/"+t.args["alertNumber"], nil, codeAlertDetail)
			},
		},
	}
}

func secretProtectionTools() []toolSpec {
	return []toolSpec{
		{"list_secret_scanning_alerts", "List secret scanning alerts. The secrets themselves are never shown.", paged(
			choiceParam("state", "open resolved"), stringParam("secret_type", "Types, separated by commas"),
			choiceParam("resolution", "false_positive wont_fix revoked pattern_edited pattern_deleted used_in_tests"),
		), func(ctx context.Context, t *toolCall) (result, error) {
			query := t.query("state", "secret_type", "resolution")
			query.Set("hide_secret", "true")
			return t.list(ctx,
				listing{path: t.repoPath("/secret-scanning/alerts"), query: query, view: secretAlertLine})
		}},
		{
			"get_secret_scanning_alert",
			"Read a secret scanning alert. The secret itself is never shown.",
			[]param{required(numberParam("alertNumber", ""))},
			func(ctx context.Context, t *toolCall) (result, error) {
				return t.fetchObject(ctx, "/secret-scanning/alerts/"+t.args["alertNumber"],
					url.Values{"hide_secret": {"true"}}, secretAlertLine)
			},
		},
	}
}
