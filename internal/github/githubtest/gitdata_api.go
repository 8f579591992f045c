package githubtest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// gitDataInput has the fields of the requests that make blobs, trees and commits.
type gitDataInput struct {
	Encoding, Message string
	BaseTree          string `json:"base_tree"`
	// Tree is a list of entries for a tree, and a SHA for a commit.
	Tree              json.RawMessage
	Parents           []string
	Author, Committer *struct{ Name, Email string }
}

func (b bareRepo) writeObject(kind string, content []byte) (string, error) {
	id, err := b.server.git(b.dir, content, "hash-object", "-w", "-t", kind, "--stdin")
	return strings.TrimSpace(id), err
}

func unprocessable(err error) reply { return refuse(http.StatusUnprocessableEntity, err.Error()) }

func createBlob(c *call) reply {
	content := []byte(c.input.Content)
	var err error
	if c.input.Encoding == "base64" {
		content, err = base64.StdEncoding.DecodeString(c.input.Content)
		if err != nil {
			return unprocessable(err)
		}
	}
	id, err := c.repo.bare.writeObject("blob", content)
	if err != nil {
		return broken(err)
	}
	return created(object{"sha": id, "url": c.repo.apiURL("/git/blobs/%s", id)})
}

// createTree does not list the new tree's entries in its answer.
func createTree(c *call) reply {
	var entries []struct {
		Path, Mode   string
		SHA, Content *string
	}
	if err := json.Unmarshal(c.input.Tree, &entries); err != nil {
		return unprocessable(err)
	}
	bare := c.repo.bare
	var edits strings.Builder
	for _, entry := range entries {
		if entry.Content != nil {
			id, err := bare.writeObject("blob", []byte(*entry.Content))
			if err != nil {
				return broken(err)
			}
			entry.SHA = &id
		}
		if entry.SHA == nil {
			fmt.Fprintf(&edits, "0 %040d\t%s\x00", 0, entry.Path)
			continue
		}
		fmt.Fprintf(&edits, "%s %s\t%s\x00", entry.Mode, *entry.SHA, entry.Path)
	}
	tree, err := bare.editTree(c.input.BaseTree, edits.String())
	if err != nil {
		return unprocessable(err)
	}
	return created(object{"sha": tree, "truncated": false, "tree": []object{}})
}

// editTree applies edits, in the format of git update-index --index-info, to a tree.
func (b bareRepo) editTree(tree, edits string) (string, error) {
	defer os.Remove(filepath.Join(b.dir, "index"))
	if _, err := b.run("read-tree", tree); err != nil {
		return "", err
	}
	if _, err := b.server.git(b.dir, []byte(edits), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return b.run("write-tree")
}

// createCommit signs a commit only for an App that names no author or committer, as GitHub does. The signature is a
// placeholder.
func createCommit(c *call) reply {
	in := c.input
	var tree string
	if err := json.Unmarshal(in.Tree, &tree); err != nil {
		return unprocessable(err)
	}
	requireObjects := append([]string{"rev-list", "--no-walk", "--objects", tree}, in.Parents...)
	if _, err := c.repo.bare.run(requireObjects...); err != nil {
		return unprocessable(err)
	}
	now := c.server.now()
	person := object{"name": c.user.Login, "email": fmt.Sprint(c.user.ID, "@github.invalid"), "date": now}
	header := "tree " + tree + "\n"
	for _, parent := range in.Parents {
		header += "parent " + parent + "\n"
	}
	header += fmt.Sprintf("author %s <%s> %d +0000\ncommitter GitHub <noreply@github.invalid> %[3]d +0000\n",
		person["name"], person["email"], now.Unix())
	verification := fill(object{"verified": false, "reason": "unsigned"}, nil, "signature payload verified_at")
	if c.token != nil && in.Author == nil && in.Committer == nil {
		header += "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n"
		verification["verified"] = true
		verification["reason"] = "valid"
	}
	id, err := c.repo.bare.writeObject("commit", []byte(header+"\n"+in.Message))
	if err != nil {
		return unprocessable(err)
	}
	link := func(id string) object {
		return object{"sha": id, "node_id": id, "url": c.repo.apiURL("/git/objects/%s", id), "html_url": c.repo.URL}
	}
	commit := fill(link(id), person, "author committer")
	commit["message"] = in.Message
	commit["tree"] = link(tree)
	commit["parents"] = each(in.Parents, link)
	commit["verification"] = verification
	return created(commit)
}
