package git

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"
)

const (
	// maxFetchRequest limits one request of a fetch, which lists the commits that a clone wants and has.
	maxFetchRequest = 10 << 20
	// maxFetchesAtOnce limits the git processes that one workspace can have the worker run.
	maxFetchesAtOnce = 4
	// listingTimeout is how long a fetch waits for a silent remote, before it gets what the mirror has.
	listingTimeout = 20 * time.Second

	pushRefusal = "origin is read-only in this workspace. Handoff pushes the task's branch when you finish."
)

// Origin is the remote "origin" of a workspace's clone. It serves the remote's branches and tags from the mirror, over
// git's HTTP protocol, so that a sandbox can fetch without a credential. It refuses pushes.
type Origin struct {
	// Name is the repository's name, such as acme/shop.
	Name          string
	DefaultBranch string
	// Branches are served even if the remote has been unreachable ever since Fetch brought them in.
	Branches []string
	Mirror   *Mirror
	// Remote is called for each fetch, because a token can expire during a task.
	Remote func(context.Context) (Remote, error)
}

// Path is where Handler serves the repository.
func (o Origin) Path() string { return "/" + o.Name + ".git" }

// Handler returns the server for one workspace.
func (o Origin) Handler() http.Handler {
	slots := make(chan struct{}, maxFetchesAtOnce)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			o.route(w, req)
		case <-req.Context().Done():
		}
	})
}

func (o Origin) route(w http.ResponseWriter, req *http.Request) {
	action, isOurs := strings.CutPrefix(req.URL.Path, o.Path()+"/")
	switch {
	case !isOurs:
		http.Error(w, "Only "+o.Name+" can be fetched from this address.", http.StatusNotFound)
	case action == "info/refs" && req.URL.Query().Get("service") == "git-upload-pack":
		o.advertise(w, req)
	case action == "git-upload-pack" && req.Method == http.MethodPost:
		o.negotiate(w, req)
	case action == lfsBatchPath:
		o.answerLFSBatch(w, req)
	case action == lfsFilePath:
		o.sendLargeFile(w, req)
	default:
		http.Error(w, pushRefusal, http.StatusForbidden)
	}
}

// advertise answers the first request of a fetch, after it has brought the mirror up to date.
func (o Origin) advertise(w http.ResponseWriter, req *http.Request) {
	ctx := req.Context()
	if err := o.refresh(ctx); err != nil && ctx.Err() == nil {
		slog.Warn("the remote cannot be fetched, so a task gets the branches that the mirror has",
			"repo", o.Name, "error", err)
		o.Mirror.showFetched(ctx, o.Branches)
	}
	if err := o.Mirror.setHead(ctx, o.DefaultBranch); err != nil {
		http.Error(w, "The worker cannot read its copy of the repository.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
	if !speaksVersion2(req) {
		fmt.Fprint(w, "001e# service=git-upload-pack\n0000")
	}
	o.uploadPack(w, req, nil, "--advertise-refs")
}

func (o Origin) refresh(ctx context.Context) error {
	remote, err := o.Remote(ctx)
	if err != nil {
		return err
	}
	return o.Mirror.fetchAll(ctx, remote)
}

// negotiate answers the later requests of a fetch.
func (o Origin) negotiate(w http.ResponseWriter, req *http.Request) {
	request, err := readFetchRequest(w, req)
	if err != nil {
		http.Error(w, "The request cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
	o.uploadPack(w, req, request)
}

func readFetchRequest(w http.ResponseWriter, req *http.Request) (_ []byte, err error) {
	body := req.Body
	if req.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(w, body, maxFetchRequest))
}

func speaksVersion2(req *http.Request) bool { return req.Header.Get("Git-Protocol") == "version=2" }

func (o Origin) uploadPack(w io.Writer, req *http.Request, request []byte, flags ...string) {
	c := command{dir: o.Mirror.dir, stdin: request, stdout: w, config: [][2]string{
		{"uploadpack.hideRefs", "refs"},
		{"uploadpack.hideRefs", "!refs/heads"},
		{"uploadpack.hideRefs", "!refs/tags"},
		{"uploadpack.allowReachableSHA1InWant", "true"},
		{"uploadpack.allowFilter", "true"},
	}}
	if speaksVersion2(req) {
		c.env = []string{"GIT_PROTOCOL=version=2"}
	}
	args := append([]string{"upload-pack", "--stateless-rpc"}, flags...)
	// Git reports a failure to the client itself, in its output.
	_, _ = c.run(req.Context(), append(args, o.Mirror.dir)...)
}
