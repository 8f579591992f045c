package github

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/fault"
)

// Limits on one request for a tree, which keep it well within GitHub's time limit.
const (
	maxTreeEntries = 300
	maxInlineBytes = 1 << 20
)

// AppMustSign reports whether the App acts in the repository, and any of the branches requires signed commits.
func (c *Client) AppMustSign(ctx context.Context, repo string, branches ...string) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	acting, err := r.credential(ctx, fullAccess)
	if err != nil || acting.holder != installationAccount {
		return false, err
	}
	for _, branch := range branches {
		rules, _, err := r.branchRules(ctx, branch)
		if err != nil || rules.Signatures {
			return rules.Signatures, err
		}
	}
	return false, nil
}

// CommitDraft is a commit for GitHub to make. Its Tree is BaseTree, which GitHub has, with the changes applied.
type CommitDraft struct {
	Message        string
	Parents        []string
	Tree, BaseTree string
	Changes        []FileChange
}

// FileChange gives a path a git mode and an object. An empty ID deletes the path.
type FileChange struct {
	Path, Mode, ID string
	// Content reads the file. It is nil if GitHub has the object, or if the path is a submodule.
	Content func() ([]byte, error)
}

// CreateSignedCommit has GitHub make and sign a commit as the App, and returns its SHA. It moves no branch, so a
// repeated call leaves nothing behind that anybody sees.
func (c *Client) CreateSignedCommit(ctx context.Context, repo string, draft CommitDraft) (string, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return "", err
	}
	tree, err := r.uploadTree(ctx, draft)
	if err != nil {
		return "", err
	}
	if tree != draft.Tree {
		return "", fault.Permanent(fixSigning, "GitHub made the tree %s of the files that are the tree %s in Handoff",
			tree, draft.Tree)
	}
	var commit struct {
		SHA          string
		Verification struct {
			Verified bool
			Reason   string
		}
	}
	// GitHub signs only if the request names no author and no committer.
	request := map[string]any{"message": draft.Message, "tree": tree, "parents": draft.Parents}
	if _, err := r.send(ctx, http.MethodPost, "/git/commits", request, &commit); err != nil {
		return "", r.classify(err, "making a signed commit in %s", r)
	}
	if !commit.Verification.Verified {
		return "", fault.Permanent(fixSigning, "%s requires signed commits, and GitHub did not sign the App's (%s)",
			r, commit.Verification.Reason)
	}
	return commit.SHA, nil
}

const fixSigning = "Give Handoff a machine user and HANDOFF_SIGNING_KEY_FILE, so that it signs its commits itself."

// uploadTree returns the tree that GitHub makes of the draft's changes.
func (r repoClient) uploadTree(ctx context.Context, draft CommitDraft) (string, error) {
	upload := treeUpload{repo: r, tree: draft.BaseTree}
	// Deletions have a request of their own, because a file may take the place of a folder, or the reverse.
	for _, deletions := range []bool{true, false} {
		for _, change := range draft.Changes {
			if (change.ID == "") != deletions {
				continue
			}
			if err := upload.add(ctx, change); err != nil {
				return "", fmt.Errorf("sending %q to GitHub: %w", change.Path, err)
			}
		}
		if err := upload.flush(ctx); err != nil {
			return "", err
		}
	}
	return upload.tree, nil
}

// treeUpload changes a tree on GitHub in as few requests as it can, since GitHub allows few writes a minute.
type treeUpload struct {
	repo        repoClient
	tree        string
	entries     []map[string]any
	inlineBytes int
}

func (u *treeUpload) add(ctx context.Context, change FileChange) error {
	entry := map[string]any{"path": change.Path, "mode": change.Mode, "type": "blob", "sha": change.ID}
	switch {
	case change.ID == "":
		entry["sha"] = nil
	case change.Content != nil:
		if err := u.attachContent(ctx, entry, change); err != nil {
			return err
		}
	}
	if change.Mode == "160000" {
		entry["type"] = "commit"
	}
	u.entries = append(u.entries, entry)
	if len(u.entries) < maxTreeEntries && u.inlineBytes < maxInlineBytes {
		return nil
	}
	return u.flush(ctx)
}

// attachContent puts a small text into its entry, and uploads any other file.
func (u *treeUpload) attachContent(ctx context.Context, entry map[string]any, change FileChange) error {
	content, err := change.Content()
	if err != nil {
		return err
	}
	if len(content) > 0 && len(content) < maxInlineBytes && utf8.Valid(content) && !bytes.ContainsRune(content, 0) {
		delete(entry, "sha")
		entry["content"] = string(content)
		u.inlineBytes += len(content)
		return nil
	}
	blob := map[string]string{"content": base64.StdEncoding.EncodeToString(content), "encoding": "base64"}
	_, err = u.repo.send(ctx, http.MethodPost, "/git/blobs", blob, nil)
	return u.repo.classify(err, "uploading a file to %s", u.repo)
}

func (u *treeUpload) flush(ctx context.Context) error {
	if len(u.entries) == 0 {
		return nil
	}
	var made struct{ SHA string }
	request := map[string]any{"base_tree": u.tree, "tree": u.entries}
	_, err := u.repo.send(ctx, http.MethodPost, "/git/trees", request, &made)
	*u = treeUpload{repo: u.repo, tree: made.SHA}
	return u.repo.classify(err, "making a tree in %s", u.repo)
}
