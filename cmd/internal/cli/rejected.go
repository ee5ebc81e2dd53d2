package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/parqflow/parqflow/store"
)

func init() {
	register[rejectedCommand]("rejected", groupFlows, "Show the rows that were set aside, or send them again.")
}

type rejectedCommand struct {
	Data  string   `default:"./data" placeholder:"DIR" help:"The data folder of serve, or the folder of append's target (default: ${default})."`
	Allow []string `placeholder:"DIR" sep:"none" help:"Another folder that the rows may be written to, as for serve."`

	Summary rejectedSummary `cmd:"" help:"Print each cause with its count, as JSON Lines, the most frequent first."`
	List    rejectedList    `cmd:"" help:"Print each with its reason, as JSON Lines, oldest first."`
	Retry   rejectedRetry   `cmd:"" help:"Write them again, never over a newer row. Those that fail stay."`
	Discard rejectedDiscard `cmd:"" help:"Delete them for good."`
}

// rejectedFilter narrows a command down to some causes.
type rejectedFilter struct {
	Target *string `placeholder:"PATH" help:"Only those for this file or dataset, or for any in this folder."`
	Cause  *string `placeholder:"CAUSE" help:"Only those with this cause from the summary, or in the column of this name."`
	All    bool    `help:"All of them."`
}

// selection refuses an empty value, which is most likely a script's unset variable.
func (f *rejectedFilter) selection(ids []string) (store.Selection, error) {
	chosen := store.Selection{IDs: ids}
	if len(ids) == 0 {
		chosen.IDs = nil
	}
	if f.Target != nil {
		chosen.Target = *f.Target
	}
	if f.Cause != nil {
		chosen.Cause = *f.Cause
	}
	if f.Target != nil && chosen.Target == "" || f.Cause != nil && chosen.Cause == "" {
		return chosen, errors.New("--target and --cause need a value; parqflow rejected summary shows them")
	}
	if f.All && chosen.IDs != nil {
		return chosen, errors.New("give ids or --all, not both")
	}
	return chosen, nil
}

// withStores calls use for each state folder that knows of the data folder, with the selection narrowed to that.
func (c *rejectedCommand) withStores(filter *rejectedFilter, ids []string, use func(*store.Store, store.Selection) error) error {
	chosen, err := filter.selection(ids)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(c.Data)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fmt.Errorf("there is no data folder; name it with --data: %w", err)
	}
	for _, config := range store.ConfigsFor(dir) {
		config.Allow = append(slices.Clone(c.Allow), dir)
		s, err := store.Open(config)
		if err != nil {
			return err
		}
		if err := errors.Join(use(s, selectionBelow(s, dir, chosen)), s.Close()); err != nil {
			return err
		}
	}
	return nil
}

// selectionBelow keeps a selection to dir, unless that is the store's own folder.
// A target may be spelled from dir, or as the store lists it.
func selectionBelow(s *store.Store, dir string, chosen store.Selection) store.Selection {
	if s.Dir() == dir || filepath.IsAbs(chosen.Target) {
		return chosen
	}
	if inside, _ := filepath.Rel(dir, filepath.Join(s.Dir(), chosen.Target)); !filepath.IsLocal(inside) {
		chosen.Target = filepath.Join(dir, chosen.Target)
	}
	return chosen
}

// printLines gives emit to produce, and writes each value that it gets as a line of JSON.
func printLines(to io.Writer, produce func(emit func(any) error) error) error {
	buffer := bufio.NewWriter(to)
	out := json.NewEncoder(buffer)
	out.SetEscapeHTML(false)
	return errors.Join(produce(out.Encode), buffer.Flush())
}

type rejectedSummary struct {
	Filter rejectedFilter `embed:""`
}

func (c *rejectedSummary) Run(parent *rejectedCommand, console *Console) error {
	return parent.withStores(&c.Filter, nil, func(s *store.Store, chosen store.Selection) error {
		return printLines(console.Out, func(emit func(any) error) error {
			causes, err := s.Rejections().Summary(chosen)
			for _, cause := range causes {
				if err == nil {
					err = emit(cause)
				}
			}
			return err
		})
	})
}

type rejectedList struct {
	Filter rejectedFilter `embed:""`
}

func (c *rejectedList) Run(parent *rejectedCommand, console *Console) error {
	return parent.withStores(&c.Filter, nil, func(s *store.Store, chosen store.Selection) error {
		return printLines(console.Out, func(emit func(any) error) error {
			for rejection, err := range s.Rejections().Select(chosen) {
				if err == nil {
					err = emit(readable(rejection))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// readable leaves out what only a retry needs, and shows a payload that is text as text. Any other stays base64.
func readable(r store.Rejection) any {
	var blank store.Rejection
	r.Place, r.Bare = blank.Place, false
	if !utf8.Valid(r.Payload) {
		return r
	}
	text := string(r.Payload)
	r.Payload = nil
	return struct {
		store.Rejection
		Text string `json:"text,omitempty"`
	}{r, text}
}

type rejectedRetry struct {
	IDs    []string          `arg:"" optional:"" name:"id" help:"Only these; by default, all."`
	Set    map[string]string `placeholder:"OPTION=VALUE" mapsep:"none" help:"Change a write option for this attempt, such as onInvalid=null or types=state:string."`
	Filter rejectedFilter    `embed:""`
}

func (c *rejectedRetry) Run(ctx context.Context, parent *rejectedCommand, console *Console) error {
	total := store.Retried{Reasons: []string{}}
	err := parent.withStores(&c.Filter, c.IDs, func(s *store.Store, chosen store.Selection) error {
		retry := store.Retry{Options: c.Set}
		for rejection, err := range s.Rejections().Select(chosen) {
			if err != nil {
				return err
			}
			retry.IDs = append(retry.IDs, rejection.ID)
		}
		if len(retry.IDs) == 0 {
			return nil
		}
		run := s.Retry
		if isServed(s.StateDir()) {
			run = func(ctx context.Context, retry store.Retry) (store.Retried, error) {
				return requestRetry(ctx, s.StateDir(), retry)
			}
		}
		result, err := run(ctx, retry)
		total = store.Retried{Stored: total.Stored + result.Stored, Kept: total.Kept + result.Kept, Reasons: append(total.Reasons, result.Reasons...)}
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(console.Out).Encode(total)
}

type rejectedDiscard struct {
	IDs    []string       `arg:"" optional:"" name:"id" help:"As rejected list shows them."`
	Filter rejectedFilter `embed:""`
}

func (c *rejectedDiscard) Run(parent *rejectedCommand, console *Console) error {
	if len(c.IDs) == 0 && c.Filter == (rejectedFilter{}) {
		return errors.New("say what to discard: ids, --cause, --target or --all")
	}
	total := 0
	err := parent.withStores(&c.Filter, c.IDs, func(s *store.Store, chosen store.Selection) error {
		count, err := s.Rejections().Discard(chosen)
		total += count
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(console.Out).Encode(map[string]int{"discarded": total})
}
