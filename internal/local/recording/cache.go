package recording

import (
	"bytes"
	"encoding/gob"
	"os"
)

// cacheFile lists the files that an earlier run stored, so that the next run need not read them again. It may be out of
// date, which is safe because a changed file has a different stamp.
const cacheFile = "files.gob"

type cached struct {
	Name string
	File knownFile
}

func (s *Store) loadCache() map[string]knownFile {
	var list []cached
	content, err := os.ReadFile(s.path(cacheFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(content)).Decode(&list) != nil {
		list = nil // Without the cache, every file is read again.
	}
	files := make(map[string]knownFile, len(list))
	for _, item := range list {
		files[item.Name] = item.File
	}
	return files
}

func (s *Store) saveCache(files map[string]knownFile) error {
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
