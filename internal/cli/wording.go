package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"spokesync/internal/config"
	"spokesync/internal/web/view"
	"spokesync/internal/wording"
)

func (in *invocation) wordingCommand() *cobra.Command {
	var tag, brandID string
	cmd := &cobra.Command{
		Use:     "wording [FILE]",
		Short:   "Print every text that subscribers see, by the keys that a brand's wording takes",
		Example: examples("config wording --language de", "config wording connector.yaml --brand garten"),
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			language := wording.LanguageOf(tag)
			if tag != "" && language == "" {
				return errors.New("--language must be one of " + wording.LanguageList())
			}
			brand, err := in.brandForWording(args, brandID)
			if err != nil {
				return err
			}
			return show(in, textsOf(brand, language), func(texts map[string]string) {
				for _, key := range slices.Sorted(maps.Keys(texts)) {
					// This is YAML to paste, and in.say would change the spaces that French sets before a colon.
					_, _ = fmt.Fprintf(in.Stdout, "%s: %s\n", key, strconv.QuoteToGraphic(texts[key]))
				}
				in.say("# Other fields take field.NAME, and their options option.NAME.VALUE. Until then they have HubSpot's labels,")
				in.say("# which spokesync dev lists with their keys at /demo/proofread.")
			})
		},
	}
	cmd.Flags().StringVar(&tag, "language", "", "one of "+wording.LanguageList()+" (default: the brand's, or en)")
	cmd.Flags().StringVar(&brandID, "brand", "", "the brand of FILE whose texts to print, with its own in place of ours")
	return cmd
}

// brandForWording returns the brand of a config file. Without a file, it is one that has nothing of its own.
func (in *invocation) brandForWording(args []string, id string) (*config.Brand, error) {
	if len(args) == 0 && id != "" {
		return nil, errors.New("--brand needs the config's FILE; spokesync config pull fetches the published one")
	} else if len(args) == 0 {
		return new(config.Brand), nil
	}
	cfg, err := in.readConfig(args[0])
	if err != nil {
		return nil, err
	}
	if id == "" && len(cfg.Brands) == 1 {
		id = cfg.Brands[0].ID
	}
	brand, found := cfg.Brand(id)
	if !found {
		return nil, fmt.Errorf("name a brand with --brand; the config has [%s]", strings.Join(cfg.BrandIDs(), ", "))
	}
	return brand, nil
}

// textsOf returns a brand's texts, with the keys of its own products. In another
// language than its own, each key begins with that language, as its wording would have to.
func textsOf(brand *config.Brand, language wording.Language) map[string]string {
	texts := view.WholeForm(brand, "", language, nil).Texts()
	if brand.ID == "" || language == "" || language == brand.OwnLanguage() {
		return texts
	}
	prefixed := map[string]string{}
	for key, text := range texts {
		prefixed[string(language)+"."+key] = text
	}
	return prefixed
}
