package columnar

import (
	"testing"
)

func TestWiden(t *testing.T) {
	text := Field{Type: String}
	for _, c := range []struct {
		have, other, want Field
		ok                bool
	}{
		{Field{Type: Int32}, Field{Type: Int64}, Field{Type: Int64}, true},
		{Field{Type: Int64}, Field{Type: Int32}, Field{Type: Int64}, true},
		{Field{Type: Int32}, Field{Type: Float}, Field{Type: Double}, true},
		{Field{Type: Double}, Field{Type: Int64}, Field{Type: Double}, true},
		{Field{Type: Int32}, Field{Type: Int64, Pinned: true}, Field{Type: Int64, Pinned: true}, true},
		{Field{Type: Int64, Pinned: true}, Field{Type: Double}, text, false},
		{Field{Type: Uint64}, Field{Type: Int64}, text, false},
		{Field{Type: TimestampMillis}, Field{Type: TimestampNanos}, Field{Type: TimestampNanos}, true},
		{Field{Type: Timestamp, Local: true}, Field{Type: Timestamp}, text, false},
		{Field{Type: Date}, Field{Type: Timestamp, Local: true}, Field{Type: Timestamp, Local: true}, true},
		{Field{Type: Timestamp, Local: true}, Field{Type: Date}, Field{Type: Timestamp, Local: true}, true},
		{Field{Type: Date}, Field{Type: Timestamp}, text, false},
		{Field{Type: Timestamp, Pinned: true}, Field{Type: TimestampNanos}, text, false},
		{Field{Type: Int32, Declared: true}, Field{Type: Double}, Field{Type: Int32, Declared: true}, true},
		{Field{Type: Int32}, Field{Type: Double, Declared: true}, Field{Type: Double, Declared: true}, true},
		{Field{Type: Double, Undecided: true}, Field{Type: Boolean}, Field{Type: Boolean}, true},
		{Field{Type: Boolean}, Field{Type: Double, Undecided: true}, Field{Type: Boolean}, true},
		{Field{Type: Boolean}, Field{Type: Int64}, text, false},
	} {
		if got, ok := Widen(c.have, c.other); got != c.want || ok != c.ok {
			t.Errorf("Widen(%+v, %+v) = %+v, %v; want %+v, %v", c.have, c.other, got, ok, c.want, c.ok)
		}
	}
}
