//go:build !linux

package recording

// watcher always reports the whole directory as changed on systems without inotify, so every file's stamp is compared.
type watcher struct{}

func newWatcher() *watcher              { return &watcher{} }
func (*watcher) add(_, _ string)        {}
func (*watcher) drain() map[string]bool { return map[string]bool{".": true} }
func (*watcher) close()                 {}
