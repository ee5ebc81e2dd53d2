package scan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
)

// Orders are the byte orders. A is a number's most significant byte, and the letters stand as on the wire.
var Orders = []string{"ABCD", "CDAB", "BADC", "DCBA"}

// registersOf gives the size of each type of number.
var registersOf = map[string]int{"int16": 1, "uint16": 1, "int32": 2, "uint32": 2, "float32": 2, "int64": 4, "uint64": 4, "float64": 4}

// TagConfig is a tag as a flow file has it.
type TagConfig struct {
	Name    string   `flow:"name,required" json:"name" label:"Name" help:"The column."`
	Address *int     `flow:"address,required" json:"address" label:"Address" help:"Counted from 0, so a manual's 40001 is 0."`
	Table   string   `flow:"table" json:"table,omitempty" default:"holding" choices:"holding,input,coil,discrete" label:"Table" help:"Where the address lies."`
	Type    string   `flow:"type" json:"type,omitempty" choices:"uint16,int16,uint32,int32,uint64,int64,float32,float64,bool,string" label:"Type" help:"By default uint16, or bool for a coil, a discrete input or a bit."`
	Order   string   `flow:"order" json:"order,omitempty" default:"ABCD" choices:"ABCD,CDAB,BADC,DCBA" label:"Byte order" help:"CDAB has the low register first, BADC swaps the bytes of each register, and DCBA does both."`
	Scale   *float64 `flow:"scale" json:"-" label:"Scale" help:"The reading is multiplied by this."`
	Offset  float64  `flow:"offset" json:"-" label:"Offset" help:"This is added after the scale."`
	Bit     *int     `flow:"bit" json:"-" label:"Bit" help:"One bit of a register, from 0 (the lowest) to 15."`
	Length  int      `flow:"length" json:"-" label:"Length" help:"The registers of a string, each with two characters."`
}

// Tag turns registers or bits into a value.
type Tag struct {
	bus.Span
	kind                 string
	swapBytes, swapWords bool
	mask                 uint16 // of a bool in a register
	scaled               bool
	scale, offset        float64
	scaleDecimals        int
	offsetDecimals       int
}

// NewTag checks a tag's settings.
func NewTag(c TagConfig) (*Tag, error) {
	table, err := bus.TableNamed(c.Table)
	if err != nil {
		return nil, err
	}
	t := &Tag{
		Span: bus.Span{Table: table, Address: *c.Address, Count: 1}, kind: c.Type, mask: math.MaxUint16,
		swapBytes: c.Order == "BADC" || c.Order == "DCBA", swapWords: c.Order == "CDAB" || c.Order == "DCBA",
		scaled: c.Scale != nil && *c.Scale != 1 || c.Offset != 0, scale: 1, offset: c.Offset,
	}
	if c.Scale != nil {
		t.scale = *c.Scale
	}
	t.scaleDecimals, t.offsetDecimals = decimals(t.scale), decimals(t.offset)
	if err := t.setType(c); err != nil {
		return nil, err
	}
	if t.Address >= bus.Addresses {
		return nil, fmt.Errorf("%d is past the last address, 65535; addresses count from 0, so a manual's 400001 is 0", t.Address)
	}
	return t, t.Check()
}

func (t *Tag) setType(c TagConfig) error {
	isBit := t.Table.HoldsBits() || c.Bit != nil
	switch {
	case t.kind == "" && isBit:
		t.kind = "bool"
	case t.kind == "":
		t.kind = "uint16"
	}
	switch {
	case isBit && t.kind != "bool":
		return fmt.Errorf("a coil, a discrete input or a bit is a bool, not %s", t.kind)
	case c.Bit != nil && (t.Table.HoldsBits() || *c.Bit < 0 || *c.Bit > 15):
		return fmt.Errorf("bit is %d, and must be from 0 to 15, of a holding or input register", *c.Bit)
	case t.kind == "string" && (c.Length < 1 || c.Length > t.Table.MaxRead()):
		return fmt.Errorf("a string needs a length, from 1 to %d registers", t.Table.MaxRead())
	case t.kind != "string" && c.Length != 0:
		return fmt.Errorf("only a string has a length, and this is %s", t.kind)
	case math.IsInf(t.scale, 0) || math.IsInf(t.offset, 0):
		return errors.New("the scale and the offset must be finite")
	case t.scaled && (registersOf[t.kind] == 0 || t.scale == 0):
		return errors.New("only numbers have a scale and an offset, and the scale cannot be 0")
	case t.kind != "bool" && t.kind != "string" && registersOf[t.kind] == 0:
		return fmt.Errorf("%q is not a type, such as int16, uint32 or float64", t.kind)
	}
	if c.Bit != nil {
		t.mask = 1 << *c.Bit
	}
	t.Count = max(registersOf[t.kind], c.Length, 1)
	return nil
}

// IsUint64 reports whether the tag's values are whole numbers that may be too large for an int64.
func (t *Tag) IsUint64() bool { return t.kind == "uint64" && t.staysWhole() }

// staysWhole reports whether the tag is an integer that a double cannot hold, with a scale and an offset that are whole.
func (t *Tag) staysWhole() bool {
	return (t.kind == "int64" || t.kind == "uint64") && t.scaleDecimals == 0 && t.offsetDecimals == 0
}

// Value decodes the tag, which starts at the given register or bit of data. A float that is no number is nil.
func (t *Tag) Value(data []byte, offset int) any {
	if t.Table.HoldsBits() {
		return bus.Bit(data, offset)
	}
	raw := data[2*offset:][:2*t.Count]
	switch t.kind {
	case "string":
		return t.text(raw)
	case "bool":
		return uint16(t.bits(raw))&t.mask != 0
	}
	number := t.number(t.bits(raw))
	switch {
	case !t.scaled:
	case t.staysWhole():
		number = t.applyWholeScale(number)
	default:
		number = t.applyScale(value.Float(number))
	}
	if f, ok := number.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil
	}
	return number
}

// bits returns the registers as one number, with its bytes in order.
func (t *Tag) bits(raw []byte) (bits uint64) {
	for i := range t.Count {
		if t.swapWords {
			i = t.Count - 1 - i
		}
		word := binary.BigEndian.Uint16(raw[2*i:])
		if t.swapBytes {
			word = word<<8 | word>>8
		}
		bits = bits<<16 | uint64(word)
	}
	return bits
}

func (t *Tag) number(bits uint64) any {
	switch t.kind {
	case "int16":
		return int64(int16(bits))
	case "int32":
		return int64(int32(bits))
	case "float32":
		return plc.Decimal(math.Float32frombits(uint32(bits)))
	case "float64":
		return math.Float64frombits(bits)
	}
	if t.kind == "uint64" && bits > math.MaxInt64 {
		return bits
	}
	return int64(bits)
}

// applyScale rounds to the decimals that exact arithmetic would give, so that 724 times 0.1 is 72.4.
func (t *Tag) applyScale(raw float64) float64 {
	const exactPowers, exactIntegers = 22, 1 << 50
	result := float64(raw*t.scale) + t.offset // the conversion forbids a fused step, which only some processors have
	places := max(decimals(raw)+t.scaleDecimals, t.offsetDecimals)
	shift := math.Pow10(places)
	if places <= exactPowers && (math.Abs(raw*t.scale)+math.Abs(t.offset))*shift < exactIntegers {
		result = math.Round(result*shift) / shift
	}
	if result == 0 {
		return 0 // not -0
	}
	return result
}

// applyWholeScale is exact for an int64 or a uint64, unless the result needs more than 64 bits.
func (t *Tag) applyWholeScale(raw any) any {
	const exactBits = 256
	result := new(big.Float).SetPrec(exactBits)
	switch raw := raw.(type) {
	case int64:
		result.SetInt64(raw)
	case uint64:
		result.SetUint64(raw)
	}
	result.Add(result.Mul(result, big.NewFloat(t.scale)), big.NewFloat(t.offset))
	if signed, accuracy := result.Int64(); accuracy == big.Exact {
		return signed
	}
	if unsigned, accuracy := result.Uint64(); accuracy == big.Exact {
		return unsigned
	}
	nearest, _ := result.Float64()
	return nearest
}

// decimals counts the digits after the point in the shortest spelling of f.
func decimals(f float64) int {
	if f == math.Trunc(f) {
		return 0
	}
	var buffer [32]byte
	_, fraction, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'f', -1, 64), []byte("."))
	return len(fraction)
}

// text ends at the first zero byte, and drops the spaces that pad it. What is not UTF-8 is Latin-1.
func (t *Tag) text(raw []byte) string {
	if t.swapBytes {
		raw = slices.Clone(raw)
		for pair := range slices.Chunk(raw, 2) {
			slices.Reverse(pair)
		}
	}
	raw, _, _ = bytes.Cut(raw, []byte{0})
	if !utf8.Valid(raw) {
		raw, _ = charmap.ISO8859_1.NewDecoder().Bytes(raw) // every byte is a character
	}
	return strings.TrimRight(string(raw), " ")
}
