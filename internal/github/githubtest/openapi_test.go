package githubtest

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pb33f/libopenapi"
	validator "github.com/pb33f/libopenapi-validator"
	"github.com/pb33f/libopenapi-validator/config"
	"github.com/stretchr/testify/require"
)

const openAPIFile = "../../../playwright/node_modules/@octokit/openapi/generated/api.github.com.json"

var componentRef = regexp.MustCompile(`"#/components/(\w+)/([^"]+)"`)

type rawSections = map[string]map[string]json.RawMessage

// loadValidator reads GitHub's OpenAPI description. It keeps only the stand-in's routes, because loading all of it
// takes minutes.
func loadValidator(t *testing.T) validator.Validator {
	data, err := os.ReadFile(openAPIFile)
	require.NoError(t, err,
		"GitHub's OpenAPI description comes from npm: run `npm ci` in playwright, as `make test` does")
	var whole struct {
		OpenAPI           string
		Paths, Components rawSections
	}
	require.NoError(t, json.Unmarshal(data, &whole))

	paths := rawSections{}
	components := rawSections{}
	var keep func(into rawSections, section, name string, part json.RawMessage)
	keep = func(into rawSections, section, name string, part json.RawMessage) {
		require.NotNil(t, part, "GitHub has no %s in %s", name, section)
		if into[section] == nil {
			into[section] = map[string]json.RawMessage{}
		}
		into[section][name] = part
		for _, ref := range componentRef.FindAllStringSubmatch(string(part), -1) {
			if components[ref[1]][ref[2]] == nil {
				keep(components, ref[1], ref[2], whole.Components[ref[1]][ref[2]])
			}
		}
	}
	for _, r := range routes {
		method := strings.ToLower(r.method)
		keep(paths, r.path, method, whole.Paths[r.path][method])
	}
	// A directory's response is a list, which has no property for the discriminator to use. The oneOf beside it still
	// applies.
	paths[contentsPath]["get"] = bytes.ReplaceAll(paths[contentsPath]["get"], []byte(`"discriminator"`),
		[]byte(`"x-discriminator"`))
	for name := range components["examples"] {
		components["examples"][name] = json.RawMessage(`{}`) // They are most of the size, and nothing reads them.
	}

	document, err := libopenapi.NewDocument(must(json.Marshal(object{
		"openapi": whole.OpenAPI, "info": object{"title": "GitHub", "version": "1"},
		"servers": []object{{"url": apiPrefix}}, "paths": paths, "components": components,
	})))
	require.NoError(t, err)
	loaded, errs := validator.NewValidator(document, config.WithFormatAssertions())
	require.Empty(t, errs)
	return loaded
}
