// Package api serves the JSON API and describes it as OpenAPI. Each operation names the permission that it needs.
// Handlers read the store, but write only through the verbs of the services.
//
// huma names each schema after its Go type, so renaming a type changes the OpenAPI document.
// It reads an embedded struct only if that is exported, which is why some input types are.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
	"github.com/handoff/handoff/web/stream"
)

// handlers serves the API's operations.
type handlers struct {
	store        *store.Store
	settings     *settings.Settings
	access       *access.Checker
	repositories *admin.Repositories
	values       *admin.Values
	budgets      *admin.Budgets
	models       *admin.Models
	instance     *admin.Instance
	people       *admin.People
	accounts     *access.Accounts
	tasks        *delegate.Tasks
	automations  *delegate.Automations
	memories     *review.Memories
	evals        *delegate.Evals
	review       *review.Service
	resources    *resource.Service
	routes       *httpx.Routes
	feeds        *stream.Feeds[struct{}]
}

// ConfigureFrameworks sets what gin and huma keep in globals.
var ConfigureFrameworks = sync.OnceFunc(func() {
	gin.SetMode(gin.ReleaseMode)
	huma.NewError = apiError
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusInternalServerError && len(causes) > 0 {
			return httpx.ProblemOf(errors.Join(causes...), httpx.LogAttributes(humagin.Unwrap(ctx))...)
		}
		if status == http.StatusRequestEntityTooLarge {
			return httpx.ProblemOf(&http.MaxBytesError{Limit: ctx.Operation().MaxBodyBytes})
		}
		return apiError(status, message, causes...)
	}
	huma.DefaultArrayNullable = false
})

// maxFieldErrors is the most problems that a refusal lists. A body can have hundreds of thousands.
const maxFieldErrors = 20

// apiError replaces huma's errors, which quote the values that they refuse, tokens included.
func apiError(status int, message string, causes ...error) huma.StatusError {
	p := httpx.NewProblem(status, untrusted.Sentence(message))
	for _, cause := range causes[:min(len(causes), maxFieldErrors)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
			_, field, _ := strings.Cut(detail.Location, ".")
			p.AddFieldError(field, detail.Message)
			p.Message += " " + strings.TrimPrefix(field+": ", ": ") + detail.Message + "."
		}
	}
	if len(causes) > maxFieldErrors {
		p.Message += fmt.Sprintf(" The first %d of %d problems are shown.", maxFieldErrors, len(causes))
	}
	return p
}

// Config is what the API depends on.
type Config struct {
	Services *app.Services
	Streams  *stream.Server
	Version  string
}

// Route registers every operation, and returns the handler that serves their OpenAPI document.
func Route(router *gin.Engine, routes *httpx.Routes, config Config) httpx.Handler {
	services := config.Services
	h := &handlers{
		store:        services.Store,
		settings:     services.Settings,
		access:       services.Access,
		repositories: services.Repositories,
		values:       services.Values,
		budgets:      services.Budgets,
		models:       services.Models,
		instance:     services.Instance,
		people:       services.People,
		accounts:     services.Accounts,
		tasks:        services.Tasks,
		automations:  services.Automations,
		memories:     services.Memories,
		evals:        services.Evals,
		review:       services.Review,
		resources:    resource.New(services),
		routes:       routes,
		feeds:        stream.NewFeeds(config.Streams, newEventRenderer),
	}
	api := humagin.NewWithGroup(router, routes.Private, h.humaConfig(config.Version))
	h.route(api)
	// As on GitHub, an error's status is a string. Huma does not read that from the field's tag.
	api.OpenAPI().Components.Schemas.Map()["Problem"].Properties["status"] = &huma.Schema{Type: huma.TypeString}

	document := sync.OnceValues(func() ([]byte, error) { return json.Marshal(api.OpenAPI()) })
	return func(c *gin.Context) error {
		encoded, err := document()
		if err != nil {
			return fmt.Errorf("encoding the OpenAPI document: %w", err)
		}
		c.Data(http.StatusOK, "application/json", encoded)
		return nil
	}
}

func (h *handlers) humaConfig(version string) huma.Config {
	config := huma.DefaultConfig("Handoff", version)
	// The built-in docs page loads from another host, and the hook adds a "$schema" to every answer.
	config.OpenAPIPath = ""
	config.DocsPath = ""
	config.SchemasPath = ""
	config.CreateHooks = nil
	config.OnAddOperation = append(config.OnAddOperation, h.recordRequirement)
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	format := huma.DefaultJSONFormat
	// Windows tools start a UTF-8 file with a byte order mark.
	format.Unmarshal = func(data []byte, v any) error {
		return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), v)
	}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	return config
}

func (h *handlers) route(api huma.API) {
	h.routeRepositoryAPI(api)
	h.routeCatalogueAPI(api)
	h.routeImagesAPI(api)
	h.routeAllowedOwnersAPI(api)
	for _, level := range httpx.PolicyLevels {
		h.routePolicyAPI(api, level)
	}
	for _, level := range httpx.ValueLevels {
		h.routeValueAPI(api, level, true)
		h.routeValueAPI(api, level, false)
	}
	h.routeEnvironmentAPI(api)
	h.routeModelAPI(api)
	h.routeEngineAPI(api)
	h.routeBudgetAPI(api)
	h.routeInsightAPI(api)
	h.routeTaskAPI(api)
	h.routeQueueAPI(api)
	h.routeRewindAPI(api)
	h.routeReviewAPI(api)
	h.routeLogAPI(api)
	h.routeRecordAPI(api)
	h.routeAuditAPI(api)
	h.routeAutomationAPI(api)
	h.routeMemoryAPI(api)
	h.routeEvalAPI(api)
	h.routeEndpointAPI(api)
	h.routePeopleAPI(api)
	h.routeTokenAPI(api)
	h.routeOpenIDAPI(api)
	h.routeWorkerAPI(api)
	h.routeAttachmentAPI(api)
}

// schemaName adds a prefix to the MCP registry's types, because it and this package both have a Repository.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == reflect.TypeFor[registry.Item]().PkgPath() {
		return "Registry" + name
	}
	return name
}

// operation describes an API operation. The route is a method and a path, such as "GET /api/repos".
func operation(route string, needs httpx.Requirement, status int, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"), Summary: summary,
		Method: method, Path: path, DefaultStatus: status, MaxBodyBytes: httpx.MaxBodyBytes,
		BodyReadTimeout: httpx.BodyTimeout,
		Metadata:        map[string]any{requirementKey: needs},
	}
}

// requirementKey is where an operation's metadata has its requirement.
const requirementKey = "requirement"

// recordRequirement registers the permissions that an operation needs. huma writes a parameter as {id}, gin as :id.
func (h *handlers) recordRequirement(_ *huma.OpenAPI, op *huma.Operation) {
	path := strings.NewReplacer("{", ":", "}", "").Replace(op.Path)
	needs, _ := op.Metadata[requirementKey].(httpx.Requirement)
	h.routes.Require(op.Method, path, needs)
	if op.MaxBodyBytes == httpx.MaxUploadBytes {
		h.routes.AllowUploads(op.Method, path)
	}
}

type response[T any] struct{ Body T }

// register adds an operation that responds with JSON and sets no header.
func register[In, Out any](api huma.API, op huma.Operation, call func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := call(ctx, in)
		return &response[Out]{out}, err
	})
}

// link returns one entry of a Link header: the address with one query parameter replaced.
func (h *handlers) link(address url.URL, relation, parameter string, value int64) string {
	query := address.Query()
	query.Set(parameter, strconv.FormatInt(value, 10))
	return "<" + h.settings.Env.PublicURL + address.EscapedPath() + "?" + query.Encode() + `>; rel="` + relation + `"`
}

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
