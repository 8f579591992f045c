package web_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheOpenAPIDocumentGivesAnErrorsStatusItsRealType(t *testing.T) {
	s := newSite(t)
	type schema struct {
		Properties map[string]struct{ Type any }
	}
	document := decode[struct {
		Components struct{ Schemas map[string]schema }
	}](t, s.api("GET", "/api/openapi.json", "").body)
	assert.Equal(t, "string", document.Components.Schemas["Problem"].Properties["status"].Type)
	assert.Contains(t, s.api("GET", "/api/repos/no/such", "").body, `"status":"404"`)
}
