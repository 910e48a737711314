package local

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "spokesync.db"
	// fileFormat 2 adds the journal. A file of format 1 is one whose journal is empty.
	fileFormat = 2
	formatKey  = "format"
)

// Each commit puts a page's worth of recent changes in place, or as many as are over the limit.
const (
	leastSweptBytes = 4 << 10
	mostRecentBytes = 8 << 20
)

var mainBucket = []byte("spokesync")

// file is the bbolt file, with its recent changes in memory.
//
// Keys are mostly hashes, so one sign-up would rewrite a dozen pages all over the B-tree. A commit
// therefore only appends its changes to the journal. Later commits sweep through the recent changes
// in key order and put a few in place each, so that under load many changes share a page.
type file struct {
	bolt *bbolt.DB

	// mu is held to read recent outside a commit, and to change it.
	mu          sync.RWMutex
	recent      changes
	recentBytes int
	// sweepFrom is the key that the sweep has come to.
	sweepFrom string
}

func openFile(dir string) (*file, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	path := filepath.Join(dir, fileName)
	options := &bbolt.Options{
		Timeout:        500 * time.Millisecond,
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
		NoStatistics:   true,
	}
	// Growing the map stalls every reader. But Windows grows the file to match it.
	if runtime.GOOS != "windows" {
		options.InitialMmapSize = 1 << 30
	}
	bolt, err := bbolt.Open(path, 0o600, options)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another process: stop it, or choose another data folder", path)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	f := &file{bolt: bolt}
	if err := bolt.Update(f.restore); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), bolt.Close())
	}
	return f, nil
}

// restore brings a new or older file to the present format, and reads its journal.
func (f *file) restore(tx *bbolt.Tx) error {
	main, err := tx.CreateBucketIfNotExists(mainBucket)
	if err != nil {
		return err
	}
	ours := strconv.Itoa(fileFormat)
	if stored := string(main.Get([]byte(formatKey))); stored != "" && stored != "1" && stored != ours {
		return fmt.Errorf("a newer Spokesync wrote it (format %s, not %s): upgrade, or choose another data folder", stored, ours)
	}
	if err := errors.Join(main.Put([]byte(formatKey), []byte(ours)), createJournal(tx)); err != nil {
		return err
	}
	// Most of the journal is in place already. Keeping that too would fill the memory, and the next commit would write it all again.
	return journalOf(tx).replay(func(key string, value []byte) {
		if bytes.Equal(main.Get([]byte(key)), value) {
			f.forget(key)
		} else {
			f.remember(key, value)
		}
	})
}

func (f *file) view(read func(reader) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.bolt.View(func(tx *bbolt.Tx) error { return read(f.reader(tx)) })
}

func (f *file) reader(tx *bbolt.Tx) reader {
	return layer{changes: &f.recent, below: bucket{tx.Bucket(mainBucket)}}
}

// commit makes durable what change writes, and only then lets readers see it.
// Only one commit may run at a time.
func (f *file) commit(change func(writer)) error {
	tx, err := f.bolt.Begin(true)
	if err != nil {
		return err
	}
	var made changes
	change(layer{changes: &made, below: f.reader(tx)})
	if made.Len() == 0 {
		return tx.Rollback()
	}
	placed, next, err := f.sweep(tx)
	if err == nil {
		err = journalOf(tx).append(&made)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	if err := tx.Commit(); err != nil {
		return err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.sweepFrom = next
	for _, key := range placed {
		f.forget(key)
	}
	made.Scan(func(key string, value []byte) bool {
		f.remember(key, value)
		return true
	})
	return nil
}

// sweep puts the next recent changes in place. It returns their keys, and the key to go on from,
// which is empty once it has come to the end.
func (f *file) sweep(tx *bbolt.Tx) (placed []string, next string, err error) {
	main := bucket{tx.Bucket(mainBucket)}
	room := max(leastSweptBytes, f.recentBytes-mostRecentBytes)
	f.recent.Ascend(f.sweepFrom, func(key string, value []byte) bool {
		if room <= 0 {
			next = key
			return false
		}
		room -= len(key) + len(value)
		placed, err = append(placed, key), main.set(key, value)
		return err == nil
	})
	if err == nil && next == "" {
		err = journalOf(tx).beginSweep()
	}
	return placed, next, err
}

func (f *file) remember(key string, value []byte) {
	if old, replaced := f.recent.Set(key, value); replaced {
		f.recentBytes -= len(key) + len(old)
	}
	f.recentBytes += len(key) + len(value)
}

func (f *file) forget(key string) {
	if old, found := f.recent.Delete(key); found {
		f.recentBytes -= len(key) + len(old)
	}
}

// bucket is a bbolt bucket as a reader.
type bucket struct {
	*bbolt.Bucket
}

func (b bucket) get(key string) []byte { return b.Get([]byte(key)) }

func (b bucket) scan(low, high string, descending bool, visit func(string, []byte) bool) {
	cursor := b.Cursor()
	var key, value []byte
	step := cursor.Next
	if descending {
		step = cursor.Prev
		key, _ = cursor.Seek([]byte(high))
		if key == nil {
			key, value = cursor.Last()
		} else {
			key, value = cursor.Prev()
		}
	} else {
		key, value = cursor.Seek([]byte(low))
	}
	for key != nil && string(key) >= low && string(key) < high && visit(string(key), value) {
		key, value = step()
	}
}

func (b bucket) set(key string, value []byte) error {
	if value == nil {
		return b.Delete([]byte(key))
	}
	return b.Put([]byte(key), value)
}
