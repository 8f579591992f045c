package main

import (
	"path/filepath"

	"github.com/handoff/handoff/internal/workspace/images"
)

func (e *variables) image() string {
	const name = "HANDOFF_IMAGE"
	_, err := images.RegistryOf(e.text(name))
	e.require(e.text(name) == "" || err == nil, name, `an image's name, such as ghcr.io/acme/build:1, or "worker"`)
	return e.text(name)
}

func (e *variables) imageStore(dataDir string) images.Store {
	const name = "HANDOFF_IMAGE_MIRROR"
	store := images.Store{Dir: filepath.Join(dataDir, "images"), MaxBytes: e.gibibytes("HANDOFF_IMAGES_GIB", "20")}
	if e.text(name) != "" {
		var err error
		store.Mirror, err = images.ParseMirror(e.text(name))
		e.require(err == nil, name, "an https:// address, or an http:// address on this machine")
	}
	return store
}
