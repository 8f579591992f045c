// Package renames lets a sandbox's programs rename the directories of an overlay's lower layers.
//
// The kernel refuses that with EXDEV, unless the overlay records redirects, which one in a user namespace may not do.
// So a supervisor hears of each rename first, replaces such a directory with an equal one in the upper layer, and lets
// the call continue. The supervisor permits nothing: the kernel still checks the call against the caller's rights.
package renames
