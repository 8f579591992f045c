package workspace

import (
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// gatewayPath has a character that no repository's name has, so it is never the origin's path.
const gatewayPath = "/~gateway"

// ServeGateway lets the workspace's sandboxes reach a handler on the worker, until stop is called.
func (w *Workspace) ServeGateway(handler http.Handler) (address string, stop func()) {
	w.gateway.Store(new(http.StripPrefix(gatewayPath, handler)))
	return "http://" + sandbox.ProxyAddress + gatewayPath, func() { w.gateway.Store(nil) }
}

// localHandler answers the requests that a sandbox addresses to its proxy itself.
func (w *Workspace) localHandler(origin *git.Origin) http.Handler {
	fetches := http.NotFoundHandler()
	if origin != nil {
		fetches = origin.Handler()
	}
	return http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if gateway := w.gateway.Load(); gateway != nil && strings.HasPrefix(request.URL.Path, gatewayPath+"/") {
			(*gateway).ServeHTTP(answer, request)
		} else {
			fetches.ServeHTTP(answer, request)
		}
	})
}
