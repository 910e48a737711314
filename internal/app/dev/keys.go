package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"spokesync/internal/platform/ids"
)

// keys are the deployment's own secrets, which a data folder keeps beside its table.
type keys struct {
	Format     int    `json:"format"`
	AdminToken string `json:"admin_token"`
	Hash       string `json:"hash_key"`
	Signing    string `json:"signing_keys"`
}

// loadKeys reads a data folder's keys.json, and on the first run creates it.
func loadKeys(dir string) (keys, error) {
	path := filepath.Join(dir, "keys.json")
	var k keys
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		k = keys{Format: 1, AdminToken: ids.Random("dev_"), Hash: ids.Random("") + ids.Random(""), Signing: ids.Random("") + ids.Random("")}
		return k, saveKeys(path, k)
	}
	if err == nil {
		err = json.Unmarshal(data, &k)
	}
	if err != nil {
		return k, fmt.Errorf("read %s, without which the stored contacts cannot be found: %w", path, err)
	}
	return k, nil
}

// saveKeys leaves either the whole file on disk or none.
func saveKeys(path string, k keys) error {
	file, err := os.CreateTemp(filepath.Dir(path), "keys-*")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(k), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
