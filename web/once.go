package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// A repeated form waits this long for the answer to the first, which may be testing a model or a repository.
	repeatPatience = 2 * time.Minute
	repeatPoll     = 100 * time.Millisecond
	// actionTimeout ends an action that goes on after its sender has left.
	actionTimeout = 5 * time.Minute
	answerLabel   = "answer to a form"
)

// actOnce serves a form that is sent twice only once, on whichever node, and gives the repeat the same answer. A form
// that was refused did nothing, so it is served again.
func (s *server) actOnce(c *gin.Context) error {
	if httpx.OnceKey(c) == "" {
		return nil
	}
	r, err := receiptFor(c)
	if err != nil {
		return err
	}
	for began := time.Now(); time.Since(began) < repeatPatience; time.Sleep(repeatPoll) {
		if err := c.Request.Context().Err(); err != nil {
			return err
		}
		// If the sender left during this write, nobody would know whether there is a reservation to serve.
		first, sealed, err := s.store.ReserveReceipt(context.WithoutCancel(c.Request.Context()), r.id)
		switch {
		case err != nil:
			return err
		case first:
			s.serveFirst(c, r)
			return nil
		case sealed != "":
			return r.replay(c, sealed)
		}
	}
	return httpx.NewProblem(http.StatusConflict,
		"You have sent this already, and Handoff has not finished it. Go back and see whether it took effect.")
}

// serveFirst runs the route's handler, and stores the answer before the browser gets it.
func (s *server) serveFirst(c *gin.Context, r receipt) {
	// A double click makes the browser hang up on the first request, which must not stop halfway.
	lasting := context.WithoutCancel(c.Request.Context())
	ctx, cancel := context.WithTimeout(lasting, actionTimeout)
	defer cancel()
	c.Request = c.Request.WithContext(ctx)

	held := &heldResponse{ResponseWriter: c.Writer}
	c.Writer = held
	acted := false
	defer func() { // Also after a panic.
		c.Writer = held.ResponseWriter
		var err error
		if acted {
			httpx.ConfirmSent(c)
			err = s.store.SaveReceipt(lasting, r.id, r.seal(answer{c.Writer.Status(), c.Writer.Header(), held.body}))
		} else {
			err = s.store.DropReceipt(lasting, r.id)
		}
		if err != nil {
			slog.Error("recording the answer to a form failed", append(httpx.LogAttributes(c), "error", err)...)
		}
		if held.Written() {
			_, _ = c.Writer.Write(held.body)
		}
	}()
	c.Next()
	acted = httpx.Acted(c)
}

// heldResponse keeps a response's body back, and with it the headers.
type heldResponse struct {
	gin.ResponseWriter
	body []byte
}

func (h *heldResponse) Write(data []byte) (int, error) {
	h.body = append(h.body, data...)
	return len(data), nil
}

func (h *heldResponse) WriteString(text string) (int, error) { return h.Write([]byte(text)) }

func (h *heldResponse) WriteHeaderNow() {}

func (h *heldResponse) Written() bool { return len(h.body) > 0 }

// answer is a whole response.
type answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// receipt identifies one sending of a form. An answer can show a new token, so it is encrypted with a key that comes
// from the request and is stored nowhere.
type receipt struct {
	id  string
	box *secret.Box
}

// receiptFor gives two requests the same receipt if one person sent the same fields and files to the same address.
func receiptFor(c *gin.Context) (receipt, error) {
	fields := maps.Clone(c.Request.PostForm)
	// These can differ when a form is sent again from a page that was loaded again.
	maps.DeleteFunc(fields, func(name string, _ []string) bool {
		return name == "csrf" || strings.HasPrefix(name, httpx.SeenField)
	})
	digest := sha256.New()
	_, _ = fmt.Fprintln(digest, httpx.VisitorOf(c).ID, c.Request.URL.RequestURI(), fields.Encode())
	for _, upload := range httpx.UploadsOf(c) {
		_, _ = fmt.Fprintf(digest, "%q %x\n", upload.Name, sha256.Sum256(upload.Data))
	}
	key := digest.Sum(nil)
	box, err := secret.NewBox(string(key))
	return receipt{id: fmt.Sprintf("%x", sha256.Sum256(key)), box: box}, err
}

func (r receipt) seal(a answer) string {
	document, _ := json.Marshal(a) // Nothing in an answer can fail to encode.
	return r.box.Seal(answerLabel, document)
}

func (r receipt) replay(c *gin.Context, sealed string) error {
	document, err := r.box.Open(answerLabel, sealed)
	if err != nil {
		return err
	}
	var a answer
	if err := json.Unmarshal(document, &a); err != nil {
		return err
	}
	maps.Copy(c.Writer.Header(), a.Header)
	c.Status(a.Status)
	c.Abort()
	_, err = c.Writer.Write(a.Body)
	return err
}
