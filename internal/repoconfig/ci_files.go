package repoconfig

import (
	"io/fs"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var ciFile = lazyregexp.New(`(?i)^\.github/(?:workflows|actions)/|` +
	`^\.(?:circleci|buildkite|woodpecker|gitlab/ci|ci|gitea/workflows|forgejo/workflows)/|` +
	`(?:^|/)(?:\.(?:gitlab-ci|travis|drone|woodpecker|cirrus)|\.?appveyor|azure-pipelines|` +
	`bitbucket-pipelines|cloudbuild)\.ya?ml$|(?:^|/)Jenkinsfile$`)

// IsCI reports whether a file configures GitHub Actions or another common CI service.
func IsCI(file string) bool { return ciFile.MatchString(file) }

// OtherCI returns the file or folder that has a service other than GitHub Actions build a repository, or "". It looks
// only at the top, where the services do.
func OtherCI(tree fs.FS) (found string, err error) {
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (path == ".github" || path == ".ci"): // No service starts from the scripts in .ci.
			return fs.SkipDir
		case IsCI(path) || entry.IsDir() && IsCI(path+"/"):
			found = path
			return fs.SkipAll
		case entry.IsDir() && path != ".gitea" && path != ".forgejo":
			return fs.SkipDir
		}
		return nil
	})
	return found, err
}
