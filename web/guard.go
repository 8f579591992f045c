package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// MaxHeaderBytes is the limit to give to the http.Server. It includes the request's address.
	MaxHeaderBytes  = 64 << 10
	maxAddressBytes = 32 << 10
)

func setSecurityHeaders(c *gin.Context) {
	c.Header("Content-Security-Policy", httpx.ContentSecurityPolicy)
	c.Header("X-Content-Type-Options", "nosniff")
	// With no-referrer, a browser would send our own forms with "Origin: null".
	c.Header("Referrer-Policy", "same-origin")
	c.Header("Cache-Control", "no-store")
}

// limitReadTime disconnects a client that sends its body too slowly. The http.Server cannot have a ReadTimeout, because
// that would also end the streams.
func limitReadTime(c *gin.Context) {
	if c.Request.ContentLength != 0 {
		_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(httpx.BodyTimeout))
	}
}

func limitAddressLength(c *gin.Context) error {
	if len(c.Request.RequestURI) > maxAddressBytes {
		return httpx.NewProblem(http.StatusRequestURITooLong,
			fmt.Sprintf("The address is longer than %d KiB.", maxAddressBytes>>10))
	}
	return nil
}

// checkRequest refuses a malformed address or an oversized body, and parses the form, so that handlers need not.
func (s *server) checkRequest(c *gin.Context) error {
	query, err := url.QueryUnescape(c.Request.URL.RawQuery)
	address := c.Request.URL.Path + "?" + query
	if err != nil || !utf8.ValidString(address) || strings.ContainsRune(address, 0) {
		return httpx.NewProblem(http.StatusBadRequest,
			"The address holds a NUL, a broken escape or bytes that are not UTF-8.")
	}
	release, err := s.admitBody(c)
	if err != nil {
		return err
	}
	defer release()
	if err := s.parseForm(c); err != nil {
		return err
	}
	c.Next()
	return nil
}

func (s *server) parseForm(c *gin.Context) error {
	if httpx.IsAPI(c) {
		// As on GitHub, a body is JSON even if curl calls it a form.
		c.Request.Header.Set("Content-Type", "application/json")
	}
	err := c.Request.ParseForm()
	if err == nil && s.routes.TakesUploads(c) {
		err = readUploads(c)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err == nil || tooLarge {
		return err
	}
	return httpx.NewProblem(http.StatusBadRequest, "The request's query or form cannot be read.")
}

func (s *server) sameOrigin() httpx.Handler {
	protection := http.NewCrossOriginProtection()
	// A proxy may change the Host header, so the public URL is trusted too. If it is no valid origin, it is skipped.
	_ = protection.AddTrustedOrigin(s.settings.Env.PublicURL)
	return func(c *gin.Context) error {
		if protection.Check(c.Request) != nil {
			return httpx.NewProblem(http.StatusForbidden, "This request came from another site, so it was refused.")
		}
		return nil
	}
}
