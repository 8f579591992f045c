package repoconfig

import "github.com/handoff/handoff/internal/lazyregexp"

var ciFile = lazyregexp.New(`(?i)^\.github/(?:workflows|actions)/|` +
	`^\.(?:circleci|buildkite|woodpecker|gitlab/ci|ci|gitea/workflows|forgejo/workflows)/|` +
	`(?:^|/)(?:\.(?:gitlab-ci|travis|drone|woodpecker|cirrus)|\.?appveyor|azure-pipelines|` +
	`bitbucket-pipelines|cloudbuild)\.ya?ml$|(?:^|/)Jenkinsfile$`)

// IsCI reports whether a file configures GitHub Actions or another common CI service.
func IsCI(file string) bool { return ciFile.MatchString(file) }
