package store

import (
	"context"
	"fmt"
	"io"

	"gorm.io/gorm/clause"
)

// largeFilePartSize keeps each write short, and each row small.
const largeFilePartSize = 2 << 20

// LargeFile names a Git LFS file that a task has made, by its SHA-256. It is kept as long as the task's checkpoints.
type LargeFile struct {
	OID  string `gorm:"column:oid"`
	Size int64
}

type largeFilePart struct {
	TaskID  string
	OID     string `gorm:"column:oid"`
	Part    int64
	Size    int64
	Content []byte
}

// SaveLargeFile stores content that the caller has checked against the file's hash. It needs no lease, because any
// worker would store the same bytes, and it is safe to repeat.
func (s *Store) SaveLargeFile(ctx context.Context, taskID string, file LargeFile, content io.Reader) error {
	buffer := make([]byte, min(file.Size, largeFilePartSize))
	for part := int64(0); part*largeFilePartSize < file.Size; part++ {
		row := largeFilePart{TaskID: taskID, OID: file.OID, Part: part, Size: file.Size}
		row.Content = buffer[:min(file.Size-part*largeFilePartSize, largeFilePartSize)]
		if _, err := io.ReadFull(content, row.Content); err != nil {
			return err
		}
		err := s.write(ctx, func(tx *transaction) error {
			return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// LargeFiles lists a task's large files, leaving out any whose saving was cut short.
func (s *Store) LargeFiles(ctx context.Context, taskID string) (files []LargeFile, err error) {
	err = s.read(ctx).Model(&largeFilePart{}).Select("oid, size").Where("task_id = ?", taskID).
		Group("oid, size").Having("SUM(LENGTH(content)) = size").Order("oid").Scan(&files).Error
	return files, err
}

// OpenLargeFile reads one of a task's large files, a part at a time.
func (s *Store) OpenLargeFile(ctx context.Context, taskID string, file LargeFile) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.copyLargeFile(ctx, taskID, file, writer)) }()
	return reader
}

func (s *Store) copyLargeFile(ctx context.Context, taskID string, file LargeFile, to io.Writer) error {
	for part := int64(0); part*largeFilePartSize < file.Size; part++ {
		var row largeFilePart
		err := s.read(ctx).Where("task_id = ? AND oid = ? AND part = ?", taskID, file.OID, part).Take(&row).Error
		if err != nil {
			return fmt.Errorf("reading the large file %.12s: %w", file.OID, err)
		}
		if _, err := to.Write(row.Content); err != nil {
			return err
		}
	}
	return nil
}
