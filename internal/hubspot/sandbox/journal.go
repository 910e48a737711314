package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	journalName   = "sandbox.jsonl"
	journalFormat = 1
)

// journal holds one line for each operation, so that a killed process leaves
// an operation saved whole or not at all.
type journal struct {
	file *os.File
	err  error
}

type journalLine struct {
	Format int                   `json:"format"`
	Tables map[string][]savedRow `json:"tables"`
}

// Open returns the account kept in dir, or a new one. Every change is written
// there before it is acknowledged, so it survives a killed process, though not
// a power cut. Only one Sandbox may have dir open.
func Open(dir string, opts Options) (*Sandbox, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open the sandbox: %w", err)
	}
	s, path := New(opts), filepath.Join(dir, journalName)
	if err := s.load(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w; delete it to start with an empty sandbox", path, err)
	}
	file, err := s.compact(path)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	s.journal, s.saved = &journal{file: file}, s.tables()
	for _, t := range s.saved {
		t.track()
	}
	return s, nil
}

// Close closes the journal, and reports a change that could not be saved.
func (s *Sandbox) Close() error {
	s.lock()
	defer s.unlock()
	s.save()
	if s.journal == nil || s.journal.file == nil {
		return nil
	}
	err := errors.Join(s.journal.err, s.journal.file.Close())
	s.journal = &journal{err: fs.ErrClosed}
	return err
}

func (s *Sandbox) load(path string) error {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()

	s.state = state{}
	reader, tables := bufio.NewReader(file), s.tables()
	for n := 1; ; n++ {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a line without its end was never acknowledged
			s.reindex()
			return nil
		}
		if err == nil {
			err = restoreLine(tables, line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
}

func restoreLine(tables map[string]savedTable, text []byte) error {
	var line journalLine
	if err := json.Unmarshal(text, &line); err != nil {
		return err
	}
	if line.Format != journalFormat {
		return fmt.Errorf("it has format %d, and this version reads format %d", line.Format, journalFormat)
	}
	for name, rows := range line.Tables {
		t, ok := tables[name]
		if !ok {
			return fmt.Errorf("unknown table %q", name)
		}
		for _, row := range rows {
			if err := t.restore(row); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// compact replaces the journal with one line for each row, and returns it open.
func (s *Sandbox) compact(path string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Clean(path+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	err = s.writeSnapshot(file)
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s *Sandbox) writeSnapshot(file *os.File) error {
	out := bufio.NewWriter(file)
	lines := json.NewEncoder(out)
	for name, t := range s.tables() {
		err := t.snapshot(func(row savedRow) error {
			return lines.Encode(journalLine{journalFormat, map[string][]savedRow{name: {row}}})
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(out.Flush(), file.Sync())
}

// save appends the rows changed since the last save.
func (s *Sandbox) save() {
	if s.journal == nil {
		return
	}
	keeping := s.journal.err == nil
	changed := map[string][]savedRow{}
	for name, t := range s.saved {
		if keeping {
			if rows := t.changes(); rows != nil {
				changed[name] = rows
			}
		}
		t.forgetChanges()
	}
	if len(changed) > 0 {
		s.journal.err = json.NewEncoder(s.journal.file).Encode(journalLine{journalFormat, changed})
	}
}
