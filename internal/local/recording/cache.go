package recording

import (
	"bytes"
	"encoding/gob"
	"os"
)

// cacheFile spares a run from reading the files that an earlier one stored. It may lag, since stamps show that.
const cacheFile = "files.gob"

type cached struct {
	Name string
	File known
}

func (s *Store) loadCache() map[string]known {
	var list []cached
	content, err := os.ReadFile(s.path(cacheFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(content)).Decode(&list) != nil {
		list = nil // Every file is read again.
	}
	files := make(map[string]known, len(list))
	for _, item := range list {
		files[item.Name] = item.File
	}
	return files
}

func (s *Store) saveCache(files map[string]known) error {
	list := make([]cached, 0, len(files))
	for name, file := range files {
		list = append(list, cached{name, file})
	}
	var content bytes.Buffer
	if err := gob.NewEncoder(&content).Encode(list); err != nil {
		return err
	}
	return writeAtomically(s.path(cacheFile), content.Bytes())
}
