package githubtest

import (
	"crypto/rand"
	"fmt"
	"html"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

const (
	uploadsPath = "/user-attachments/assets/"
	// signedPath stands for private-user-images.githubusercontent.com.
	signedPath = "/private-user-images/1/"
)

// upload is a file that someone pasted into an issue, or a redirect that stands in its place.
type upload struct {
	repo                *Repo
	data                []byte
	signature, redirect string
}

// Upload stores a file as pasting it into an issue does, and returns its address. If the repository is private, that
// address takes a person's token but not an App's, which needs the signed address in a body_html.
func (r *Repo) Upload(data []byte) string { return r.addUpload(upload{data: data}) }

// UploadElsewhere returns the address of an upload that redirects to the target.
func (r *Repo) UploadElsewhere(target string) string { return r.addUpload(upload{redirect: target}) }

func (r *Repo) addUpload(u upload) string {
	r.server.mu.Lock()
	defer r.server.unlock()
	id := uuid.NewString()
	u.repo = r
	u.signature = rand.Text()
	r.server.uploads[id] = u
	return r.server.URL + uploadsPath + id
}

func (s *Server) signedAddress(id string) string {
	return s.URL + signedPath + id + "?jwt=" + s.uploads[id].signature
}

func (s *Server) serveUpload(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	defer s.unlock()
	id := strings.TrimPrefix(req.URL.Path, uploadsPath)
	u, exists := s.uploads[id]
	who, _ := s.authenticate(req)
	if !exists || !u.repo.config.Public && (who.token != nil || who.accessTo(u.repo) < Read) {
		http.NotFound(w, req)
		return
	}
	http.Redirect(w, req, s.signedAddress(id), http.StatusFound)
}

func (s *Server) serveSignedUpload(w http.ResponseWriter, req *http.Request) {
	s.mu.Lock()
	u, exists := s.uploads[strings.TrimPrefix(req.URL.Path, signedPath)]
	s.mu.Unlock()
	switch {
	case req.Header.Get("Authorization") != "":
		http.Error(w, "Only one auth mechanism allowed", http.StatusBadRequest)
	case !exists || req.URL.Query().Get("jwt") != u.signature:
		http.NotFound(w, req)
	case u.redirect != "":
		http.Redirect(w, req, u.redirect, http.StatusFound)
	default:
		_, _ = w.Write(u.data)
	}
}

// withHTML adds a body_html if the request asks for one. Of the Markdown, it renders only the uploads.
func (c *call) withHTML(answer reply) reply {
	item, isObject := answer.body.(object)
	body, hasBody := item["body"].(string)
	if !isObject || !hasBody || !strings.Contains(c.Header.Get("Accept"), "full+json") {
		return answer
	}
	rendered := "<p>" + html.EscapeString(body) + "</p>"
	for id := range c.server.uploads {
		if strings.Contains(body, uploadsPath+id) {
			rendered += fmt.Sprintf(`<img src="%s">`, c.server.signedAddress(id))
		}
	}
	item["body_html"] = rendered
	return answer
}
