// Package web serves the pages, the API and the webhook. Handlers parse, call one verb and render.
package web

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
)

// Options is what the handler serves.
type Options struct {
	Service *delegate.Service
	// AdminToken is the API's bearer token. Empty switches it off.
	AdminToken string
	// Demo labels every page as part of the demo.
	Demo    bool
	Version string
}

// New returns the whole site. Its streams end when their request's context does.
func New(options Options) http.Handler {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/healthz", func(c *gin.Context) {
		if err := options.Service.Store.Ping(c.Request.Context()); err != nil {
			c.JSON(http.StatusServiceUnavailable, gin.H{"message": "The database does not answer."})
			return
		}
		c.JSON(http.StatusOK, gin.H{"status": "ok"})
	})
	return router
}
