package registry_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/registry"
)

// server returns a valid server, with the given JSON fields overriding its own.
func server(t *testing.T, fields string) registry.Server {
	s := registry.Server{Name: "org.acme/tix", Description: "Tickets", Version: "1.0.0"}
	require.NoError(t, json.Unmarshal([]byte("{"+fields+"}"), &s))
	return s
}

func remote(fields string) string {
	return `"remotes":[{"type":"streamable-http","url":"https://h.test/mcp",` + fields + `}]`
}

func pkg(fields string) string {
	return `"packages":[{"registryType":"npm","identifier":"tix","version":"1.2.3","transport":{"type":"stdio"},` +
		fields + `}]`
}

func TestValidateNamesTheFieldAndNeverTheSecret(t *testing.T) {
	for _, tc := range [][2]string{
		{`"name":"tix"`, "name:"},
		{`"description":""`, "description:"},
		{`"version":"1.x"`, "version:"},
		{`"repository":{"url":"https://h.test"}`, "repository.source:"},
		{`"title":"ghp_hunter2hunter2hunter2hunter2"`, "title:"},
		{`"_meta":{"x":{"apiKey":"hunter2"}}`, "_meta:"},
		{`"icons":[{"src":"http://h.test/a.png"}]`, "icons[0].src:"},
		{remote(`"headers":[{"name":"A","format":"text"}]`), "headers[0].format:"},
		{remote(`"type":"http"`), "remotes[0].type:"},
		{remote(`"url":"https://hunter2@h.test"`), "remotes[0].url:"},
		{remote(`"url":"https://h.test/?a=b&api_key=hunter2"`), "remotes[0].url:"},
		{remote(`"url":"https://h.test:8/?key={k}","variables":{"k":{"default":"hunter2"}}`), "variables.k.default:"},
		{remote(`"headers":[{"name":"Authorization","value":"Bearer hunter2"}]`), "headers[0].value:"},
		{remote(`"headers":[{"name":"X-Api-Key","default":"hunter2"}]`), "headers[0].default:"},
		{remote(`"headers":[{"name":"X-A","value":"Basic hunter2"}]`), "headers[0].value:"},
		{
			remote(`"headers":[{"name":"Authorization","value":"Bearer {t}","variables":{"t":{"value":"hunter2"}}}]`),
			"variables.t.value:",
		},
		{pkg(`"version":"latest"`), "packages[0].version:"},
		{pkg(`"identifier":"--call=x"`), "identifier:"},
		{pkg(`"registryType":"mcpb"`), "fileSha256:"},
		{
			pkg(`"environmentVariables":[{"name":"A","isSecret":true,"value":"hunter2"}]`),
			"environmentVariables[0].value:",
		},
		{pkg(`"environmentVariables":[{"name":"A","isSecret":true,"choices":["hunter2"]}]`), "choices:"},
		{
			pkg(`"environmentVariables":[{"name":"DB","value":"postgres://me:hunter2@db"}]`),
			"environmentVariables[0].value:",
		},
		{pkg(`"packageArguments":[{"type":"positional"}]`), "needs a value"},
		{pkg(`"packageArguments":[{"type":"named","name":"--token","value":"hunter2"}]`), "packageArguments[0].value:"},
		{
			pkg(`"packageArguments":[{"type":"positional","value":"--token"},{"type":"positional","value":"hunter2"}]`),
			"packageArguments[1].value:",
		},
		{
			pkg(`"runtimeArguments":[{"type":"named","name":"-e","value":"TIX_TOKEN=hunter2"}]`),
			"runtimeArguments[0].value:",
		},
	} {
		if err := server(t, tc[0]).Validate(); assert.ErrorContains(t, err, tc[1], tc[0]) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestConfiguration(t *testing.T) {
	const prefix = "COPILOT_MCP_ORG_ACME_TIX_"
	for _, tc := range []struct {
		fields, entry string
		secrets       []string
	}{
		{
			remote(`"url":"https://{site}.h.test/{zone}",
				"variables":{"site":{"isRequired":true},"zone":{"default":"eu"}},
				"headers":[
					{"name":"Authorization","value":"Bearer {token}","isSecret":true,
						"variables":{"token":{"isSecret":true}}},
					{"name":"X-Optional"}]`),
			`{"type":"http","url":"https://${` + prefix + `SITE}.h.test/eu","headers":{"Authorization":"Bearer ${` +
				prefix + `TOKEN}"},"tools":["*"]}`,
			[]string{prefix + "SITE", prefix + "TOKEN"},
		},
		{
			pkg(`"environmentVariables":[{"name":"KEY","isSecret":true},{"name":"KEY_FILE","default":"a"},
					{"name":"USE_AUTH","value":"true"}],
				"packageArguments":[{"type":"named","name":"--quiet"},
					{"type":"named","name":"--port","description":"Optional"},
				{"type":"named","name":"--mode","value":"{as_is}"},
					{"type":"positional","valueHint":"dir","isRequired":true}]`),
			`{"type":"local","command":"npx",
				"args":["-y","tix@1.2.3","--quiet","--mode","{as_is}","${` + prefix + `DIR}"],
				"env":{"KEY":"${` + prefix + `KEY}","KEY_FILE":"a","USE_AUTH":"true"},"tools":["*"]}`,
			[]string{prefix + "DIR", prefix + "KEY"},
		},
		{
			pkg(`"registryType":"pypi","runtimeHint":"sh"`),
			`{"type":"local","command":"uvx","args":["tix@1.2.3"],"tools":["*"]}`, nil,
		},
		{
			pkg(`"registryType":"nuget"`),
			`{"type":"local","command":"dnx","args":["tix@1.2.3","--yes","--"],"tools":["*"]}`, nil,
		},
		{
			pkg(`"registryType":"oci","environmentVariables":[{"name":"A","value":"b"}]`),
			`{"type":"local","command":"docker","args":["run","-i","--rm","-e","A","tix:1.2.3"],"env":{"A":"b"},` +
				`"tools":["*"]}`,
			nil,
		},
	} {
		s := server(t, tc.fields)
		require.NoError(t, s.Validate())
		name, entry, secrets, err := s.Configuration()
		require.NoError(t, err)
		assert.Equal(t, "org.acme/tix", name)
		assert.JSONEq(t, tc.entry, string(entry))
		assert.Equal(t, tc.secrets, secrets)
	}
}

func TestConfigurationRefuses(t *testing.T) {
	for fields, problem := range map[string]string{
		`"name":"github"`: "not a registry ID",
		pkg(`"transport":{"type":"sse","url":"http://localhost"}`):            "neither a remote",
		remote(`"headers":[{"name":"X-A","value":"$COPILOT_MCP_OTHER_KEY"}]`): "reference of its own",
	} {
		_, _, _, err := server(t, fields).Configuration()
		assert.ErrorContains(t, err, problem)
	}
}
