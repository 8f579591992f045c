package browser

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"path"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxShotSide keeps a very long page within what a picture may have.
const maxShotSide = 7000

// screenshot returns a picture of the viewport, the page or an element. Its file is never in the work tree, whatever
// name the agent gives, so it is committed only if the agent copies it there.
func (t *tab) screenshot(ctx context.Context, in arguments) ([]sdk.Content, error) {
	format := "png"
	if extension := strings.ToLower(path.Ext(in.Filename)); extension == ".jpg" || extension == ".jpeg" {
		format = "jpeg"
	}
	params := object{"format": format}
	note := "The file is outside the repository. Copy it there only if it belongs in your change."
	if t.isTrue(ctx, `location.href == "about:blank"`) {
		note = "No page is loaded, so the picture is blank. Navigate first. " + note
	}
	if in.FullPage || in.target() != "" {
		area, err := t.area(ctx, in.target())
		if err != nil {
			return nil, err
		}
		if max(area.Width, area.Height) > maxShotSide {
			note += fmt.Sprintf(" It shows only the first %d pixels.", maxShotSide)
		}
		params["captureBeyondViewport"] = true
		params["clip"] = object{
			"x": area.X, "y": area.Y, "scale": 1,
			"width":  min(math.Ceil(area.Width), maxShotSide),
			"height": min(math.Ceil(area.Height), maxShotSide),
		}
	}
	var shot struct{ Data []byte }
	if err := t.call(ctx, "Page.captureScreenshot", params, &shot); err != nil {
		return nil, err
	}
	if len(shot.Data) > picture.MaxBytes {
		return nil, fmt.Errorf("the picture is over %d MiB; give a filename that ends in .jpg", picture.MaxBytes>>20)
	}
	name := path.Clean("/" + in.Filename) // This removes any "..".
	if name == "/" {
		name = fmt.Sprintf("/page-%.3x", sha256.Sum256(shot.Data))
	}
	if path.Ext(name) == "" {
		name += ".png"
	}
	file, err := t.browser.saveFile(ctx, strings.TrimPrefix(name, "/tmp/screenshots"), shot.Data)
	if err != nil {
		note = fmt.Sprintf("It is kept for people, but there is no file: %v", err)
		file = name[1:]
	}
	image := &sdk.ImageContent{MIMEType: "image/" + format, Data: shot.Data, Meta: sdk.Meta{mcp.ImageNameKey: file}}
	return []sdk.Content{&sdk.TextContent{Text: note}, image}, nil
}

// area returns an element's bounds on the page, or the whole page's if target is empty.
func (t *tab) area(ctx context.Context, target string) (bounds box, err error) {
	if target != "" {
		bounds, err = t.locate(ctx, target)
		if err != nil {
			return bounds, err
		}
		if bounds.Width == 0 || bounds.Height == 0 {
			return bounds, fmt.Errorf("%s has no size", target)
		}
	}
	var metrics struct {
		CSSContentSize    box
		CSSVisualViewport struct{ PageX, PageY float64 }
	}
	err = t.call(ctx, "Page.getLayoutMetrics", nil, &metrics)
	if target == "" {
		return metrics.CSSContentSize, err
	}
	bounds.X += metrics.CSSVisualViewport.PageX
	bounds.Y += metrics.CSSVisualViewport.PageY
	return bounds, err
}

// saveFile writes a file under the sandbox's directory for screenshots, and returns its path. name starts with a slash.
func (b *Browser) saveFile(ctx context.Context, name string, data []byte) (string, error) {
	const script = `file="${TMPDIR:-/tmp}/screenshots$1"; mkdir -p "${file%/*}" && cat > "$file" && echo "$file"`
	output := &git.CappedBuffer{Limit: 4096}
	exit, err := b.Sandbox.Run(
		ctx,
		sandbox.Command{Args: []string{"sh", "-c", script, "sh", name}, Stdin: data},
		output,
	)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%.300s", exit.Stderr)
	}
	return string(bytes.TrimSpace(output.Bytes)), err
}
