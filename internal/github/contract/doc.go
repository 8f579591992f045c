// Package contract has only tests: those of what Handoff assumes about GitHub. They use nothing but GitHub's API and
// git, so `make test` runs them against the stand-in, and `make test-live` against a scratch repository on GitHub.
package contract
