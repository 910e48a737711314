package cases

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spokesync/internal/config"
	"spokesync/internal/problem"
)

const codeInvalid = "invalid_cases"

// caseFile is a file of cases.
type caseFile struct {
	Cases []Case `json:"cases"`
}

// Load reads the cases of a file, or of the YAML and JSON files directly in a folder. Its error
// lists every fault of every file.
func Load(path string, cfg *config.Config) ([]Case, error) {
	files, err := filesAt(path)
	if err != nil {
		return nil, err
	}
	var all []Case
	faults := problem.Fields{}
	for _, file := range files {
		found, inFile := loadFile(file, cfg)
		for place, fault := range inFile {
			faults.Add(strings.TrimSuffix(file+": "+place, ": "), fault)
		}
		all = append(all, found...)
	}
	return all, faults.Err(problem.Invalid, codeInvalid)
}

func filesAt(path string) (files []string, _ error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			files = append(files, filepath.Join(path, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no .yaml, .yml or .json file of cases", path)
	}
	return files, nil
}

// loadFile returns a file's faults by their place in it, which is empty for the whole file.
func loadFile(path string, cfg *config.Config) ([]Case, problem.Fields) {
	data, err := readText(path)
	if err != nil {
		return nil, problem.Fields{"": err.Error()}
	}
	file, err := config.Decode[caseFile](data)
	p, _ := errors.AsType[*problem.Problem](err)
	switch {
	case p != nil && p.Details["config"] != "":
		return nil, problem.Fields{"": p.Details["config"] + "; a file of cases starts with cases:"}
	case p != nil && len(p.Details) > 0 && len(file.Cases) == 0 && !hasPlaceIn(p.Details, "cases", "line "):
		return nil, problem.Fields{"": "has no cases: start it with cases:, and keep the config and payloads in another folder"}
	case p != nil && len(p.Details) > 0:
		return nil, p.Details
	case err != nil:
		return nil, problem.Fields{"": "is too large with its aliases written out: split it"}
	case len(file.Cases) == 0:
		return nil, problem.Fields{"cases": "needs at least one case"}
	}
	k := checker{config: cfg, faults: problem.Fields{}}
	for i := range file.Cases {
		c, at := &file.Cases[i], fmt.Sprintf("cases[%d]", i)
		c.File = path
		k.check(at, c)
		for j := range c.Events {
			if err := c.Events[j].readFile(filepath.Dir(path)); err != nil {
				k.faults.Add(fmt.Sprintf("%s.events[%d].file", at, j), err.Error())
			}
		}
	}
	return file.Cases, k.faults
}

func hasPlaceIn(faults map[string]string, prefixes ...string) bool {
	for place := range faults {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(place, prefix) }) {
			return true
		}
	}
	return false
}

// readFile fills in the event's data from its file, whose name is relative to dir.
func (e *Event) readFile(dir string) (err error) {
	if e.File == "" {
		return nil
	}
	path := filepath.FromSlash(strings.ReplaceAll(e.File, `\`, "/"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if e.Data, err = readText(path); err != nil {
		return err
	}
	if err := json.Unmarshal(e.Data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%s is not JSON: %w", path, err)
	}
	return nil
}

// readText reads a file as UTF-8. Windows' editors and shells save UTF-16, or add a byte order mark.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), config.MaxFileBytes+1))
	if len(data) > config.MaxFileBytes {
		return nil, fmt.Errorf("is over the limit of %d KB", config.MaxFileBytes>>10)
	}
	return data, err
}
