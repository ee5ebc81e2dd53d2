package inbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
)

// abandoned leaves an inbox as a kill does, with one commit for each word.
func abandoned(t testing.TB, words string) (config Config, segment string) {
	config = configFor(disk.OS, t.TempDir(), 8<<10)
	in := open(t, config)
	for word := range strings.FieldsSeq(words) {
		put(t, in, word)
	}
	in.Abort()
	return config, segmentFiles(t, config)[0]
}

func edit(t testing.TB, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, change(data), 0o666))
}

func spoil(word string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.Replace(data, []byte(word), bytes.ToUpper([]byte(word)), 1) }
}

func TestDamage(t *testing.T) {
	cases := map[string]struct {
		change   func([]byte) []byte
		want     string
		reported bool
	}{
		"tail cut short":   {func(d []byte) []byte { return d[:bytes.Index(d, []byte("three"))+2] }, "one two", false},
		"tail torn":        {spoil("three"), "one two", false},
		"garbage after it": {func(d []byte) []byte { return append(d, "garbage"...) }, "one two three", false},
		"first record":     {spoil("one"), "two three", true},
		"middle record":    {spoil("two"), "one three", true},
		"header":           {func(d []byte) []byte { d[9]++; return d }, "one two three", false},
		"a record's length": {func(d []byte) []byte {
			copy(d[frameOverhead+atLength:], "\xff\xff\xff\x7f")
			return d
		}, "two three", true},
		"emptied": {func([]byte) []byte { return nil }, "", false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			config, segment := abandoned(t, "one two three")
			edit(t, segment, c.change)
			in := open(t, config)
			put(t, in, "new")
			if got := texts(readAll(t, in)); got != strings.TrimSpace(c.want+" new") {
				t.Errorf("got %q, want %q and then new", got, c.want)
			}
			copies, _ := filepath.Glob(filepath.Join(config.Dir, "damaged", "*"+segmentSuffix+".*"))
			if damage := in.Stats().Damage; (len(damage) == 1) != c.reported || (len(copies) == 1) != c.reported {
				t.Errorf("reported %v, kept %v", damage, copies)
			}
		})
	}
}

func TestDamagedTailIsReportedIfACheckpointKnowsIt(t *testing.T) {
	config, segment := abandoned(t, "one two")
	must(t, open(t, config).Close())
	edit(t, segment, spoil("two"))
	if in := open(t, config); len(in.Stats().Damage) != 1 || texts(readAll(t, in)) != "one" {
		t.Fatalf("damage %v", in.Stats().Damage)
	}
}

func TestDamagedCheckpointReplaysEverything(t *testing.T) {
	config, _ := abandoned(t, "one two")
	before := open(t, config)
	before.Retire(readAll(t, before)[0].Seq)
	must(t, before.Close())
	edit(t, filepath.Join(config.Dir, checkpointFile), func(d []byte) []byte { return d[:len(d)-1] })
	in := open(t, config)
	if got := texts(readAll(t, in)); got != "one two" || len(in.Stats().Damage) != 1 || in.ID() != before.ID() {
		t.Fatalf("got %q, damage %v, id %s after %s", got, in.Stats().Damage, in.ID(), before.ID())
	}
}

func TestDamageWhileOpenDoesNotPinTheInbox(t *testing.T) {
	config, segment := abandoned(t, "one two three")
	in := open(t, config)
	edit(t, segment, spoil("two"))
	entries := readAll(t, in)
	in.Retire(entries[0].Seq, entries[1].Seq)
	if stats := in.Stats(); texts(entries) != "one three" || stats.Entries != 0 || len(stats.Damage) != 1 {
		t.Fatalf("got %q, %+v", texts(entries), stats)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	config, segment := abandoned(t, "one")
	edit(t, segment, func(d []byte) []byte {
		le.PutUint32(d[len(kindSegment):], Version+1)
		le.PutUint32(d[frameOverhead-4:], checksum(0, d[:frameOverhead-4]))
		return d
	})
	if _, err := Open(config); err == nil || !strings.Contains(err.Error(), "format version 3") {
		t.Fatalf("got %v", err)
	}
}

// FuzzOpen overwrites a part of a segment: the inbox opens, and returns only entries that were written.
func FuzzOpen(f *testing.F) {
	f.Add(uint16(40), []byte{0xff}, false)
	f.Add(uint16(70), make([]byte, 50), true)
	config, segment := abandoned(f, "one two three four")
	original, err := os.ReadFile(segment)
	must(f, err)
	f.Fuzz(func(t *testing.T, offset uint16, patch []byte, cut bool) {
		data := bytes.Clone(original)
		at := int(offset) % len(data)
		if n := copy(data[at:], patch); cut {
			data = data[:at+n]
		}
		must(t, os.WriteFile(segment, data, 0o666))
		rest := "one two three four"
		for _, e := range readAll(t, open(t, config)) {
			var found bool
			_, rest, found = strings.Cut(rest, string(e.Data))
			if !found {
				t.Fatalf("entry %q was not written, or is out of order", e.Data)
			}
		}
	})
}

func FuzzDecodeCheckpoint(f *testing.F) {
	f.Add((&checkpoint{next: 99, spans: []span{{3, 5}, {9, 10}}, state: []byte("{}")}).encode())
	f.Fuzz(func(t *testing.T, body []byte) {
		c, err := decodeCheckpoint(body)
		if err != nil {
			return
		}
		if again, err := decodeCheckpoint(c.encode()); err != nil || !bytes.Equal(again.encode(), c.encode()) {
			t.Fatalf("%+v came back as %+v, %v", c, again, err)
		}
	})
}
