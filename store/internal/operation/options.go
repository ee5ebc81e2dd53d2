package operation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/duration"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Options are the write options. The zero value gives the defaults. [Options.Settings] describes each one.
type Options struct {
	schema.Options
	// Merge lays a new row's non-null fields over the stored row, where otherwise it replaces the row.
	Merge       bool
	Compression string
	// PageEncoding is "compact" or "plain". Like Compression, it is the file's own when it is empty.
	PageEncoding string
	Partition    []string
	// Retain, RetainSize and Downsample are the dataset's retention, as text: 90d, 20GB, 1h, or [None].
	Retain, RetainSize, Downsample string
	// SplitRows and Copy go with the create action.
	SplitRows, Copy int

	RowGroupRows, PageSize, DictionarySize, DataPageVersion int

	// spelled holds the options that were set from text, to be kept with rejected rows.
	spelled map[string]string
}

var (
	codecNames    = []string{"gzip", "snappy", "zstd", "lz4_raw", "brotli", "uncompressed"}
	pageEncodings = []string{"compact", "plain"}
)

// Settings lists the options as users spell them: node properties, query parameters and flags. Their Set functions write to o.
func (o *Options) Settings() []option.Setting {
	settings := append(o.Options.Settings(),
		choice("upsert", "What a row does to the stored row with its key: replace it, or merge its non-null fields into it.",
			[]string{"replace", "merge"}, func(chosen string) { o.Merge = chosen == "merge" }),
		choice("compression", "The codec. A file keeps its codec until a write names another.", codecNames, func(chosen string) { o.Compression = chosen }),
		choice("pageEncoding", "compact uses dictionaries and deltas; plain makes larger files, which parquetjs reads too. A file keeps it until a write names the other.",
			pageEncodings, func(chosen string) { o.PageEncoding = chosen }),
		option.Setting{Name: "partition", Help: "month, day, hour and column names: Hive folders above the file, chosen row by row.",
			Set: func(text string) (err error) {
				o.Partition, err = option.ParseList(text)
				return err
			}},
		limit("retain", "Remove the files whose rows are all older than this, such as 90d. The dataset remembers it; none ends it.", &o.Retain, checkDuration),
		limit("retainSize", "Remove the oldest files while the dataset is larger than this, such as 20GB.", &o.RetainSize, checkSize),
		limit("downsample", "Before a file is removed, add the count, min, mean and max for each series and such a bucket to NAME_1h.parquet, for 1h.", &o.Downsample, checkDuration),
		number("splitRows", "With the create action: rows in each file, numbered 0000, 0001, ...", &o.SplitRows, 1<<31-1),
		number("copy", "The number that {copy} stands for in a file name.", &o.Copy, 9999),
		number("rowGroupRows", "The most rows in a row group. By default about 65,000, and fewer for wide rows.", &o.RowGroupRows, 1<<24),
		number("pageSize", "The size of a data page in bytes, 1048576 by default.", &o.PageSize, 1<<28),
		number("dictionarySize", "The largest dictionary page in bytes, 1048576 by default.", &o.DictionarySize, 1<<28),
		choice("dataPageVersion", "The version of the data pages.", []string{"1", "2"}, func(chosen string) { o.DataPageVersion, _ = strconv.Atoi(chosen) }),
	)
	for i, setting := range settings {
		settings[i].Set = func(text string) error {
			if o.spelled == nil {
				o.spelled = map[string]string{}
			}
			o.spelled[setting.Name] = text
			if text == "" {
				delete(o.spelled, setting.Name)
			}
			return setting.Set(text)
		}
	}
	return settings
}

func choice(name, help string, choices []string, set func(string)) option.Setting {
	return option.Setting{Name: name, Help: help, Default: choices[0], Choices: choices, Set: func(text string) error {
		if text != "" && !slices.Contains(choices, strings.ToLower(text)) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		set(strings.ToLower(text))
		return nil
	}}
}

// None takes a setting away from a dataset.
const None = "none"

func limit(name, help string, target *string, check func(string) error) option.Setting {
	return option.Setting{Name: name, Help: help, Set: func(text string) error {
		*target = strings.ReplaceAll(text, " ", "")
		return checkLimit(*target, check)
	}}
}

func checkLimit(text string, check func(string) error) error {
	if text == "" || text == None {
		return nil
	}
	return check(text)
}

func checkDuration(text string) error {
	d, err := duration.Parse(text)
	if err == nil && d < time.Second {
		err = fmt.Errorf("%q is less than a second; to set no limit, write none", text)
	}
	return err
}

// checkSize wants a unit, since a bare 20 would remove all but the newest file.
func checkSize(text string) error {
	size, err := humanize.ParseBytes(text)
	if _, isBare := strconv.ParseFloat(text, 64); err != nil || size == 0 || size > math.MaxInt64 || isBare == nil {
		return fmt.Errorf("%q is not a size such as 500MB or 20GB; to set no limit, write none", text)
	}
	return nil
}

func number(name, help string, target *int, most int) option.Setting {
	return option.Setting{Name: name, Help: help, Set: func(text string) (err error) {
		*target, err = strconv.Atoi(cmp.Or(text, "0"))
		if err != nil || *target < 0 || *target > most {
			return fmt.Errorf("%q is not a whole number from 0 to %d", text, most)
		}
		return nil
	}}
}

// Set parses text into the option of that name. An unknown name is an error, so that a typo never runs without its key.
func (o *Options) Set(name, text string) error {
	var names []string
	hint := "."
	for _, setting := range o.Settings() {
		if setting.Name == name {
			if err := setting.Set(text); err != nil {
				return schema.Errorf(schema.ErrMalformed, "option %s: %w", name, err)
			}
			return nil
		}
		names = append(names, setting.Name)
		if strings.EqualFold(setting.Name, strings.TrimSuffix(strings.ReplaceAll(name, "-", ""), "s")) ||
			strings.EqualFold(setting.Name, strings.ReplaceAll(name, "-", "")) {
			hint = fmt.Sprintf("; did you mean %q?", setting.Name)
		}
	}
	return schema.Errorf(schema.ErrMalformed, "there is no option %q%s Options: %s", name, hint, strings.Join(names, ", "))
}

// Clone returns a copy that can be set without changing o, which may be nil.
func (o *Options) Clone() *Options {
	if o == nil {
		return &Options{}
	}
	clone := *o
	clone.spelled = maps.Clone(o.spelled)
	return &clone
}

// With returns a copy with options set from text. The types of other columns stay.
func (o *Options) With(spelled map[string]string) (*Options, error) {
	clone := o.Clone()
	for _, name := range slices.Sorted(maps.Keys(spelled)) {
		if err := clone.Set(name, spelled[name]); err != nil {
			return nil, err
		}
	}
	for _, field := range o.Types {
		if columnar.IndexOf(clone.Types, field.Name) < 0 {
			clone.Types = append(slices.Clip(clone.Types), field)
		}
	}
	return clone, nil
}

// Spelled returns the options as text, to be kept with rejected rows.
func (o *Options) Spelled() map[string]string {
	spelled := maps.Clone(o.spelled)
	// A Go program sets the fields; these decide where a row belongs.
	for name, text := range map[string]string{"key": strings.Join(o.Key, ","), "partition": strings.Join(o.Partition, ","), "timeColumn": o.TimeColumn, "timezone": zoneName(o)} {
		if spelled[name] == "" && text != "" {
			if spelled == nil {
				spelled = map[string]string{}
			}
			spelled[name] = text
		}
	}
	return spelled
}

func zoneName(o *Options) string {
	if o.Timezone == nil {
		return ""
	}
	return o.Timezone.String()
}

func (o *Options) check(kind Kind) error {
	if err := errors.Join(checkLimit(o.Retain, checkDuration), checkLimit(o.RetainSize, checkSize), checkLimit(o.Downsample, checkDuration)); err != nil {
		return schema.Errorf(schema.ErrMalformed, "retention: %w", err)
	}
	if o.SplitRows > 0 && kind != Create {
		return schema.Errorf(schema.ErrUnusable, "splitRows goes with the create action, and the action is %v", kind)
	}
	if o.Compression != "" && !slices.Contains(codecNames, o.Compression) {
		return schema.Errorf(schema.ErrMalformed, "compression %q is not one of %s", o.Compression, strings.Join(codecNames, ", "))
	}
	if o.PageEncoding != "" && !slices.Contains(pageEncodings, o.PageEncoding) {
		return schema.Errorf(schema.ErrMalformed, "pageEncoding %q is not one of %s", o.PageEncoding, strings.Join(pageEncodings, ", "))
	}
	return nil
}

// Tuning falls back on the codec and the page encoding that the file has.
func (o *Options) Tuning(stored format.CompressionCodec, plain bool) table.Tuning {
	if named, err := codec.Named(cmp.Or(o.Compression, stored.String())); err == nil {
		stored = named
	}
	t := table.Tuning{GroupRows: o.RowGroupRows}
	t.Codec, t.Plain = stored, o.PageEncoding == "plain" || o.PageEncoding == "" && plain
	t.PageSize, t.DictionarySize, t.PageVersion = o.PageSize, o.DictionarySize, o.DataPageVersion
	return t
}

// Defaults are the options of a write that sets none. Nothing may change them.
var Defaults Options
