package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/untrusted"
)

// configureFrameworks sets what gin and huma keep in globals.
var configureFrameworks = sync.OnceFunc(func() {
	gin.SetMode(gin.ReleaseMode)
	huma.NewError = apiError
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusInternalServerError && len(causes) > 0 {
			return problemOf(errors.Join(causes...), aboutRequest(humagin.Unwrap(ctx))...)
		}
		return apiError(status, message, causes...)
	}
	huma.DefaultArrayNullable = false
})

// apiError replaces huma's errors, which quote the values that they refuse, tokens included.
func apiError(status int, message string, causes ...error) huma.StatusError {
	if status == http.StatusRequestEntityTooLarge {
		return problemOf(&http.MaxBytesError{Limit: maxBodyBytes})
	}
	p := newProblem(status, untrusted.Sentence(message))
	for _, cause := range causes {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			p.blame(field, detail.Message)
			p.Message += " " + strings.TrimPrefix(field+": ", ": ") + detail.Message + "."
		}
	}
	return p
}

func (s *server) routeAPI(router *gin.Engine, private *gin.RouterGroup) {
	config := huma.DefaultConfig("Handoff", s.options.Version)
	// The built-in docs page loads from another host, and the hook adds a "$schema" to every answer.
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.OnAddOperation = append(config.OnAddOperation, s.recordRequirement)
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.DefaultJSONFormat
	// Windows tools start a UTF-8 file with a byte order mark.
	format.Unmarshal = func(data []byte, v any) error { return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), v) }
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	api := humagin.NewWithGroup(router, private, config)
	s.routeRepositoryAPI(api)
	s.routeCatalogueAPI(api)
	for _, level := range policyRoutes {
		s.routePolicyAPI(api, level)
	}
	for _, level := range valueRoutes {
		s.routeValueAPI(api, level, true)
		s.routeValueAPI(api, level, false)
	}
	s.routeEnvironmentAPI(api)
	s.routeModelAPI(api)
	s.routeBudgetAPI(api)
	s.routeInsightAPI(api)
	s.routeTaskAPI(api)
	s.routeQueueAPI(api)
	s.routeRewindAPI(api)
	s.routeReviewAPI(api)
	s.routeLogAPI(api)
	s.routeRecordAPI(api)
	s.routeAuditAPI(api)
	s.routeAutomationAPI(api)
	s.routeEndpointAPI(api)
	s.routeWorkerAPI(api)
	s.routeAttachmentAPI(api)

	description := sync.OnceValues(func() ([]byte, error) { return json.Marshal(api.OpenAPI()) })
	router.GET("/api/openapi.json", s.handle(s.limitAddress), s.handle(func(c *gin.Context) error {
		encoded, err := description()
		if err == nil {
			c.Data(http.StatusOK, "application/json", encoded)
		}
		return err
	}))
}

// schemaName keeps the registry's types apart from ours, since both have a Repository.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == reflect.TypeFor[registry.Item]().PkgPath() {
		return "Registry" + name
	}
	return name
}

// operation describes a call by a route such as "GET /api/repos".
func operation(route string, needs requirement, status int, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"), Summary: summary,
		Method: method, Path: path, DefaultStatus: status, MaxBodyBytes: maxBodyBytes, BodyReadTimeout: bodyTimeout,
		Metadata: map[string]any{requirementKey: needs},
	}
}

// requirementKey is where an operation's metadata has its requirement.
const requirementKey = "requirement"

// recordRequirement tells authorize what an operation needs. huma writes a parameter as {id}, and gin as :id.
func (s *server) recordRequirement(_ *huma.OpenAPI, op *huma.Operation) {
	path := strings.NewReplacer("{", ":", "}", "").Replace(op.Path)
	needs, _ := op.Metadata[requirementKey].(requirement)
	s.requirements[op.Method+" "+path] = needs
}

type answer[T any] struct{ Body T }

// register adds a call that answers with JSON and no header of its own.
func register[In, Out any](api huma.API, op huma.Operation, call func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := call(ctx, in)
		return &answer[Out]{out}, err
	})
}

// link is one part of a Link header: the address with one number of its query changed.
func (s *server) link(address url.URL, relation, parameter string, value int64) string {
	query := address.Query()
	query.Set(parameter, strconv.FormatInt(value, 10))
	return "<" + s.settings.Env.PublicURL + address.EscapedPath() + "?" + query.Encode() + `>; rel="` + relation + `"`
}

// listOf converts items. Its result is never nil, so that an empty list is [] in JSON.
func listOf[From, To any](items []From, convert func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// orEmpty makes a nil list [] in JSON.
func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

// documentText reads a field that takes a JSON document, or a file's text as a string. Null gives empty text.
func documentText(field json.RawMessage) *string {
	if field == nil {
		return nil
	}
	var text string
	if json.Unmarshal(field, &text) != nil {
		text = string(field)
	}
	return &text
}
