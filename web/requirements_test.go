package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/api"
	"github.com/handoff/handoff/web/internal/httpx"
)

func TestARouteThatStatesNoRequirementRefusesEvenAnAdmin(t *testing.T) {
	api.ConfigureFrameworks()
	s := &server{access: &access.Checker{}}
	s.routes = &httpx.Routes{Fail: s.fail}
	s.routes.Require(http.MethodGet, "/api/stated", httpx.AdminOnly)
	router := gin.New()
	router.Use(func(c *gin.Context) { httpx.SetVisitor(c, httpx.Visitor{User: store.User{ID: 1, IsAdmin: true}}) })
	router.Use(s.routes.Adapt(s.authorize))

	for path, status := range map[string]int{"/api/stated": http.StatusOK, "/api/forgotten": http.StatusForbidden} {
		router.GET(path, func(c *gin.Context) { c.Status(http.StatusOK) })
		answer := httptest.NewRecorder()
		router.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		assert.Equal(t, status, answer.Code, path)
	}
}
