package githubtest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

var lfsEndpoint = regexp.MustCompile(`^/([^/]+/[^/]+)\.git/info/lfs/objects/(batch|verify|[0-9a-f]{64})$`)

type lfsObject struct {
	OID     string         `json:"oid"`
	Size    int            `json:"size"`
	Actions map[string]any `json:"actions,omitempty"`
	Error   map[string]any `json:"error,omitempty"`
}

// LargeFile returns the content of a Git LFS file by its SHA-256, and whether the repository has it.
func (r *Repo) LargeFile(oid string) (string, bool) {
	content, ok := r.largeFiles.Load(oid)
	if !ok {
		return "", false
	}
	return content.(string), true
}

// serveLFS is the Git LFS batch API, with its basic transfers.
func (s *Server) serveLFS(w http.ResponseWriter, req *http.Request) {
	parts := lfsEndpoint.FindStringSubmatch(req.URL.Path)
	endpoint := parts[2]
	body, _ := io.ReadAll(req.Body) // A body that was cut short is refused below.
	var question struct {
		lfsObject
		Operation string
		Objects   []lfsObject
	}
	if req.Method == http.MethodPost && json.Unmarshal(body, &question) != nil {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	repo, _ := s.authorizeGit(w, req, parts[1], question.Operation == "upload" || req.Method == http.MethodPut)
	switch {
	case repo == nil:
	case endpoint == "batch":
		for i, object := range question.Objects {
			question.Objects[i] = repo.planTransfer(question.Operation, object)
		}
		w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(w).Encode(map[string]any{"objects": question.Objects})
	case endpoint == "verify":
		if content, ok := repo.LargeFile(question.OID); !ok || len(content) != question.Size {
			w.WriteHeader(http.StatusNotFound)
		}
	case req.Method != http.MethodPut:
		content, _ := repo.LargeFile(endpoint)
		fmt.Fprint(w, content)
	case fmt.Sprintf("%x", sha256.Sum256(body)) == endpoint:
		repo.largeFiles.Store(endpoint, string(body))
	default:
		w.WriteHeader(http.StatusUnprocessableEntity)
	}
}

func (r *Repo) planTransfer(operation string, object lfsObject) lfsObject {
	at := func(endpoint string) any {
		return map[string]string{"href": r.URL + ".git/info/lfs/objects/" + endpoint}
	}
	_, exists := r.LargeFile(object.OID)
	switch {
	case operation == "download" && exists:
		object.Actions = map[string]any{"download": at(object.OID)}
	case operation == "download":
		object.Error = map[string]any{"code": http.StatusNotFound, "message": "Object does not exist on the server"}
	case !exists:
		object.Actions = map[string]any{"upload": at(object.OID), "verify": at("verify")}
	}
	return object
}
