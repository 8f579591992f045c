package git

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	lfsBatchSize = 100
	lfsMediaType = "application/vnd.git-lfs+json"
)

var lfsPointer = regexp.MustCompile(`(?m)^version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize (\d{1,15})$`)

type lfsObject struct {
	OID     string `json:"oid"`
	Size    int64  `json:"size"`
	Actions *struct {
		Download struct {
			Href   string
			Header map[string]string
		}
	} `json:"actions,omitempty"`
}

// LFSDir holds the large files that FetchLFS has brought in, each named by its SHA-256.
func (m *Mirror) LFSDir() string { return filepath.Join(m.dir, "lfs") }

// FetchLFS downloads the large files that a tree points to. After an error, the files that arrived are kept.
func (m *Mirror) FetchLFS(ctx context.Context, remote Remote, tree string) error {
	pointers, err := m.git(ctx, "grep", "-I", "-h", "-A2", "-e", "^version https://git-lfs", tree)
	if ExitedWith(err, 1) {
		return nil // There are none.
	}
	var wanted []lfsObject
	for _, match := range lfsPointer.FindAllStringSubmatch(pointers, -1) {
		if _, err := os.Stat(filepath.Join(m.LFSDir(), match[1])); err != nil {
			size, _ := strconv.ParseInt(match[2], 10, 64)
			wanted = append(wanted, lfsObject{OID: match[1], Size: size})
		}
	}
	if err != nil || wanted == nil {
		return err
	}
	if !strings.HasPrefix(remote.URL, "http") {
		return errors.New("large files can be fetched only over https")
	}
	for batch := range slices.Chunk(wanted, lfsBatchSize) {
		err = errors.Join(err, m.fetchLFSBatch(ctx, remote, batch))
	}
	return err
}

func (m *Mirror) fetchLFSBatch(ctx context.Context, remote Remote, wanted []lfsObject) error {
	question, _ := json.Marshal(
		map[string]any{"operation": "download", "transfers": []string{"basic"}, "objects": wanted},
	)
	address := strings.TrimSuffix(strings.TrimRight(remote.URL, "/"), ".git") + ".git/info/lfs/objects/batch"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(question))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Accept": {lfsMediaType}, "Content-Type": {lfsMediaType}}
	if remote.Token != "" {
		request.SetBasicAuth("x-access-token", remote.Token)
	}
	var answer struct{ Objects []lfsObject }
	decode := func(body io.Reader) error { return json.NewDecoder(io.LimitReader(body, 8<<20)).Decode(&answer) }
	if err := readLFS(request, decode); err != nil {
		return err
	}
	for _, object := range wanted {
		i := slices.IndexFunc(answer.Objects, func(o lfsObject) bool { return o.OID == object.OID && o.Actions != nil })
		if i < 0 {
			err = errors.Join(err, fmt.Errorf("the server does not have the large file %.12s", object.OID))
			continue
		}
		object.Actions = answer.Objects[i].Actions
		err = errors.Join(err, m.downloadLFS(ctx, object))
	}
	return err
}

func (m *Mirror) downloadLFS(ctx context.Context, object lfsObject) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, object.Actions.Download.Href, nil)
	if err != nil {
		return errors.New("the server gave a large file an address that is not one")
	}
	for name, value := range object.Actions.Download.Header {
		request.Header.Set(name, value)
	}
	if err := os.MkdirAll(m.LFSDir(), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(m.dir, "lfs-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	return readLFS(request, func(body io.Reader) error {
		digest := sha256.New()
		if _, err := io.Copy(io.MultiWriter(draft, digest), io.LimitReader(body, object.Size)); err != nil {
			return err
		}
		if fmt.Sprintf("%x", digest.Sum(nil)) != object.OID {
			return fmt.Errorf("the large file %.12s arrived damaged", object.OID)
		}
		if err := draft.Sync(); err != nil {
			return err
		}
		return os.Rename(draft.Name(), filepath.Join(m.LFSDir(), object.OID))
	})
}

// readLFS names only the host in its errors, because a download's address carries a credential.
func readLFS(request *http.Request, read func(io.Reader) error) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("reaching %s: %w", request.URL.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return read(response.Body)
}
