package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
)

func TestARouteThatStatesNoRequirementRefusesEvenAnAdmin(t *testing.T) {
	configureFrameworks()
	s := &server{access: &access.Checker{}, requirements: map[string]requirement{"GET /api/stated": adminOnly}}
	router := gin.New()
	router.Use(func(c *gin.Context) { setVisitor(c, visitor{User: store.User{ID: 1, IsAdmin: true}}) })
	router.Use(s.handle(s.authorize))

	for path, status := range map[string]int{"/api/stated": http.StatusOK, "/api/forgotten": http.StatusForbidden} {
		router.GET(path, func(c *gin.Context) { c.Status(http.StatusOK) })
		answer := httptest.NewRecorder()
		router.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		assert.Equal(t, status, answer.Code, path)
	}
}
