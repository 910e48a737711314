package local

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
)

func openUnsynced(t *testing.T, dir string) *file {
	t.Helper()
	f, err := openFile(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.bolt.Close()) })
	f.bolt.NoSync = true
	return f
}

// scanned lists the first keys of a range, with their values.
func scanned(r reader, low, high string, descending bool, most int) (found []string) {
	r.scan(low, high, descending, func(key string, value []byte) bool {
		found = append(found, key+"="+string(value))
		return len(found) < most
	})
	return found
}

// A key may be in this commit, among the recent changes, in its place, or in all three.
func TestAFileReadsAsMemoryDoesThroughSweepsAndRestarts(t *testing.T) {
	dir, model, random := t.TempDir(), &memory{}, rand.New(rand.NewPCG(1, 1))
	f := openUnsynced(t, dir)
	someKey := func() string { return fmt.Sprintf("k%03d", random.IntN(300)) }
	compare := func(r reader) error {
		low, high, descending, most := someKey(), someKey(), random.IntN(2) == 0, 1+random.IntN(40)
		require.Equal(t, scanned(model, low, high, descending, most), scanned(r, low, high, descending, most))
		require.Equal(t, model.get(low), r.get(low))
		return nil
	}
	for round := range 600 {
		require.NoError(t, f.commit(func(w writer) {
			for range 1 + random.IntN(1+round%50) {
				key, value := someKey(), bytes.Repeat(fmt.Append(nil, round), 100)
				if random.IntN(3) == 0 {
					value = nil
				}
				w.set(key, value)
				model.set(key, value)
			}
			_ = compare(w)
		}))
		if random.IntN(20) == 0 {
			require.NoError(t, f.bolt.Close())
			f = openUnsynced(t, dir)
			require.NoError(t, f.view(func(r reader) error {
				require.Equal(t, scanned(model, "k", "l", false, 300), scanned(r, "k", "l", false, 300))
				return nil
			}))
		}
		require.NoError(t, f.view(compare))
	}
}

func journalBytes(t *testing.T, f *file) (n int) {
	t.Helper()
	require.NoError(t, f.bolt.View(func(tx *bbolt.Tx) error {
		return journalOf(tx).replay(func(key string, value []byte) { n += len(key) + len(value) })
	}))
	return n
}

func TestTheJournalStaysSmallUnderLoadAndEmptiesAfterIt(t *testing.T) {
	f, random := openUnsynced(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	large := make([]byte, mostRecentBytes/32)
	for range 128 {
		require.NoError(t, f.commit(func(w writer) {
			w.set(fmt.Sprint(random.Uint64()), large)
			w.set(fmt.Sprint(random.Uint64()), large)
		}))
		require.Less(t, f.recentBytes, mostRecentBytes+3*len(large))
	}
	assert.Less(t, journalBytes(t, f), 5*mostRecentBytes, "of the eight times that much that was written")

	for range 100 {
		require.NoError(t, f.commit(func(w writer) { w.set("quiet", present) }))
	}
	assert.Less(t, journalBytes(t, f), 100)
}

func TestARestartKeepsInMemoryOnlyWhatIsNotInPlace(t *testing.T) {
	dir := t.TempDir()
	f := openUnsynced(t, dir)
	for i := range 10 {
		require.NoError(t, f.commit(func(w writer) { w.set(fmt.Sprint(i), present) }))
	}
	require.NoError(t, f.bolt.Close())

	f = openUnsynced(t, dir)
	assert.Equal(t, []string{"9"}, f.recent.Keys())
	assert.Equal(t, len("9")+len(present), f.recentBytes)
	assert.Greater(t, journalBytes(t, f), f.recentBytes)
}

func TestAFileOfFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	old, err := bbolt.Open(filepath.Join(dir, "spokesync.db"), 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, old.Update(func(tx *bbolt.Tx) error {
		all, err := tx.CreateBucket([]byte("spokesync"))
		require.NoError(t, err)
		require.NoError(t, all.Put([]byte("kept"), []byte("old")))
		return all.Put([]byte("format"), []byte("1"))
	}))
	require.NoError(t, old.Close())

	f := openUnsynced(t, dir)
	require.NoError(t, f.commit(func(w writer) { w.set("later", []byte("new")) }))
	require.NoError(t, f.view(func(r reader) error {
		assert.Equal(t, []string{"format=2", "kept=old", "later=new"}, scanned(r, "a", "z", false, 10))
		return nil
	}))
}
