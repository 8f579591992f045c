package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"
)

//go:embed static
var files embed.FS

// assetPrefix is the path of the static files. It has a hash of their content, so browsers can cache them forever.
func assetPrefix() string {
	hash := sha256.New()
	assets, _ := files.ReadDir("static")
	for _, asset := range assets {
		content, _ := files.ReadFile("static/" + asset.Name())
		hash.Write(content)
	}
	return fmt.Sprintf("/static/%x/", hash.Sum(nil)[:6])
}

func serveAsset(c *gin.Context) {
	c.Header("Cache-Control", "public, max-age=31536000, immutable")
	http.ServeFileFS(c.Writer, c.Request, files, "static/"+c.Param("file"))
}
