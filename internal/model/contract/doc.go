// Package contract has only tests: those of what Handoff assumes about a model's server. `make test` runs them against
// the stand-in, and `make test-live` against any server that it is given.
package contract
