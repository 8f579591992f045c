package git

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/workspace/lfs"
)

// An Origin also serves downloads to git-lfs, for the sandboxes that have it.

const lfsBatchPath, lfsFilePath = "info/lfs/objects/batch", "info/lfs/objects/file"

// answerLFSBatch brings the files that git-lfs asks for into the mirror, and says where to get them.
func (o Origin) answerLFSBatch(w http.ResponseWriter, req *http.Request) {
	var batch lfs.Batch
	err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxFetchRequest)).Decode(&batch)
	if err != nil || slices.ContainsFunc(batch.Objects, func(file lfs.Object) bool { return !file.IsValid() }) {
		replyToLFS(w, http.StatusUnprocessableEntity, lfs.Problem{Message: "The request cannot be read."})
		return
	}
	if batch.Operation != "download" {
		replyToLFS(w, http.StatusForbidden, lfs.Problem{Message: pushRefusal})
		return
	}
	var wanted []lfs.Pointer
	for _, file := range batch.Objects {
		wanted = append(wanted, file.Pointer)
	}
	if remote, err := o.Remote(req.Context()); err == nil {
		_ = o.Mirror.LFS().download(req.Context(), remote, wanted) // Each file that is missing gets an error below.
	}
	// RequestURI still has any prefix that was stripped from the path.
	address, err := url.ParseRequestURI(req.RequestURI)
	if err != nil {
		replyToLFS(w, http.StatusBadRequest, lfs.Problem{Message: err.Error()})
		return
	}
	var answer lfs.Batch
	for _, p := range wanted {
		file := lfs.Object{Pointer: p}
		if o.Mirror.LFS().Dir().Has(p) {
			href := "http://" + req.Host + path.Dir(address.EscapedPath()) + "/file?oid=" + p.OID
			file.Actions = map[string]lfs.Action{"download": {Href: href}}
		} else {
			file.Error = &lfs.Problem{Code: http.StatusNotFound, Message: "Handoff could not get it from the remote."}
		}
		answer.Objects = append(answer.Objects, file)
	}
	replyToLFS(w, http.StatusOK, answer)
}

func (o Origin) sendLargeFile(w http.ResponseWriter, req *http.Request) {
	p := lfs.Pointer{OID: req.URL.Query().Get("oid")}
	if !p.IsValid() {
		http.NotFound(w, req)
		return
	}
	http.ServeFile(w, req, o.Mirror.LFS().Dir().Path(p))
}

func replyToLFS(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", lfs.MediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
