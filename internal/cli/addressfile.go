package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"spokesync/internal/contact/importer/sheet"
)

// addressFile is the file of addresses that --emails names.
type addressFile struct{ path, encoding string }

func (f *addressFile) addFlags(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.path, "emails", "", usage+": one on each line, or CSV with an email column; - for standard input")
	cmd.Flags().StringVar(&f.encoding, "encoding", "", "that file's encoding if it is not UTF-8, such as windows-1252")
}

// readAddresses reads all of a file before anything is done, so that a fault in it is found first. It leaves out repeats.
func (in *invocation) readAddresses(f addressFile) ([]string, error) {
	file := io.NopCloser(in.Stdin)
	if f.path != "-" {
		var err error
		if file, err = os.Open(f.path); err != nil {
			return nil, err
		}
	}
	defer file.Close()
	var addresses []string
	seen := map[string]bool{}
	err := sheet.EachAddress(file, f.encoding, func(typed string) error {
		// What is longer than any address is still reported, and must not make a request too large.
		typed = fmt.Sprintf("%.300s", typed)
		if folded := strings.ToLower(typed); !seen[folded] {
			addresses, seen[folded] = append(addresses, typed), true
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", f.path, err)
	case len(addresses) == 0:
		return nil, fmt.Errorf("%s has no addresses", f.path)
	}
	return addresses, nil
}
