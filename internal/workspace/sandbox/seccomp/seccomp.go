// Package seccomp decides which system calls a sandbox may make, and lets a supervisor act before each rename.
package seccomp
