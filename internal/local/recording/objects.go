package recording

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// packFrom is the number of files at which writing one git pack becomes cheaper than writing loose objects.
const packFrom = 100

func blobHeader(content []byte) []byte { return fmt.Appendf(nil, "blob %d\x00", len(content)) }

func blobID(content []byte) string {
	hash := sha1.New()
	hash.Write(blobHeader(content))
	hash.Write(content)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// storeBlobs stores file contents under their IDs. count is an upper bound on how many there are.
func (s *Store) storeBlobs(ctx context.Context, count int, blobs iter.Seq2[string, []byte]) error {
	if count >= packFrom {
		return s.storePacked(ctx, blobs)
	}
	for id, content := range blobs {
		if err := s.storeLoose(id, content); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) storeLoose(id string, content []byte) error {
	path := s.path("objects", id[:2], id[2:])
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	var packed bytes.Buffer
	if s.compressor == nil {
		s.compressor, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	}
	s.compressor.Reset(&packed)
	_, _ = s.compressor.Write(append(blobHeader(content), content...)) // A buffer takes every write.
	_ = s.compressor.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeAtomically(path, packed.Bytes())
}

func (s *Store) storePacked(ctx context.Context, blobs iter.Seq2[string, []byte]) error {
	from, to := io.Pipe()
	done := make(chan error, 1)
	go func() {
		cmd := s.git(ctx, from, "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0")
		// Otherwise glibc returns zlib's memory to the kernel after every file, which takes most of the time.
		cmd.Env = append(cmd.Env, "MALLOC_TRIM_THRESHOLD_=67108864")
		_, err := output(cmd)
		_ = from.Close()
		done <- err
	}()
	stream := bufio.NewWriterSize(to, 1<<16)
	for _, content := range blobs {
		if _, err := fmt.Fprintf(stream, "blob\ndata %d\n%s\n", len(content), content); err != nil || ctx.Err() != nil {
			break
		}
	}
	err := errors.Join(stream.Flush(), to.Close())
	return errors.Join(<-done, err, ctx.Err())
}

// read calls use with the contents of each ID, in order. It verifies each against its ID.
func (s *Store) read(ctx context.Context, ids []string, use func(i int, content []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := s.git(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), "cat-file", "--batch")
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting git to read the recorded contents: %w", err)
	}
	defer func() { cancel(); _ = cmd.Wait() }()
	replies := bufio.NewReader(pipe)
	for i, id := range ids {
		var size int
		header, _ := replies.ReadString('\n')
		_, malformed := fmt.Sscanf(header, id+" blob %d", &size)
		content := make([]byte, size+1)
		if _, err := io.ReadFull(replies, content); malformed != nil || err != nil || blobID(content[:size]) != id {
			return fmt.Errorf("the recorded contents %s are missing or damaged in %s", id, s.dir)
		}
		if err := use(i, content[:size]); err != nil {
			return err
		}
	}
	return nil
}
