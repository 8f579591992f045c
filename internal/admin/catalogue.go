package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// AddToCatalogue stores the text of a server.json as that server's latest version.
func (s *Instance) AddToCatalogue(ctx context.Context, text string) (server registry.Server, err error) {
	if len(text) > refuse.MaxDocumentBytes {
		return server, refuse.TooLarge("server", "A server.json")
	}
	if err := json.Unmarshal([]byte(untrusted.Pasted(text)), &server); err != nil {
		return server, refuse.Input("server", "That is not a server.json: %s.", jsonProblem(err))
	}
	if err := server.Validate(); err != nil {
		return server, refuse.Input("server", "The server was not added.\n%s", untrusted.Clip(err.Error(), 2000))
	}
	if strings.ContainsRune(server.Version, 0) {
		return server, refuse.Input("server", "The server's version holds a NUL.")
	}
	mask, err := s.Settings.InstanceMasker(ctx)
	if err != nil {
		return server, err
	}
	if settings.HoldsSecret(server, mask) {
		return server, refuse.Input("server", "The entry holds the value of a stored secret, "+
			"and a catalogue can be public. Leave it out and set isSecret.")
	}
	return server, s.Store.AddToCatalogue(ctx, server)
}

// CatalogueNotes says what saving a server.json's text as server has left out.
func CatalogueNotes(text string, server registry.Server) (notes []string) {
	for _, key := range droppedKeys(untrusted.Pasted(text), server) {
		notes = append(notes, "The unknown key "+key+" was left out. Check its spelling.")
	}
	return notes
}

// jsonProblem describes a JSON error without quoting a value, which could be a secret.
func jsonProblem(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return wrong.Field + " cannot be a JSON " + wrong.Value
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Sprintf("%v, at byte %d", syntax, syntax.Offset)
	}
	return "it must be a JSON object"
}

// RemoveFromCatalogue deletes one version of a server, or for "" all of them.
func (s *Instance) RemoveFromCatalogue(ctx context.Context, name, version string) error {
	err := s.Store.RemoveFromCatalogue(ctx, name, version)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the server %q was %w in the catalogue", untrusted.Line(name+" "+version, 200), err)
	}
	return err
}

// PublishCatalogue makes the catalogue readable without signing in, or private again.
func (s *Instance) PublishCatalogue(ctx context.Context, published bool) error {
	return s.Settings.PublishCatalogue(ctx, published)
}
