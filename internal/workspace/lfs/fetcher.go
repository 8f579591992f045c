package lfs

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// SkipVariable is the environment variable that, when true, keeps git-lfs and Filter from downloading.
const SkipVariable = "GIT_LFS_SKIP_SMUDGE"

// maxFailedFetches is how many downloads may fail in a row before one git command stops asking the server.
const maxFailedFetches = 10

// fetcher downloads the files that one git command checks out, from the origin of the repository that it runs in.
type fetcher struct {
	// origin returns nil if nothing is to be downloaded.
	origin   func() *url.URL
	failures int
}

func newFetcher() *fetcher { return &fetcher{origin: sync.OnceValue(findOrigin)} }

func findOrigin() *url.URL {
	if skip, _ := strconv.ParseBool(os.Getenv(SkipVariable)); skip {
		return nil
	}
	output, _ := exec.Command("git", "remote", "get-url", "origin").Output() // It prints nothing if there is none.
	address, err := url.Parse(strings.TrimSpace(string(output)))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	return address
}

// fetch only warns of a failure, because an error would leave git's checkout or merge half done.
func (f *fetcher) fetch(name string, p Pointer, into Dir) {
	if f.origin() == nil || f.failures >= maxFailedFetches {
		return
	}
	err := Client{Repository: f.origin()}.Download(context.Background(), []Pointer{p}, into)
	if err == nil {
		f.failures = 0
		return
	}
	f.failures++
	fmt.Fprintf(os.Stderr, "warning: %s stays a Git LFS pointer: %v\n", name, err)
	if f.failures == maxFailedFetches {
		fmt.Fprintln(os.Stderr, "warning: too many downloads failed, so the remaining Git LFS files stay pointers too")
	}
}
