package scan

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
)

func decode(t *testing.T, c TagConfig, wire []byte) any {
	t.Helper()
	c.Address, c.Table = new(0), "holding"
	tag, err := NewTag(c)
	if err != nil {
		t.Fatal(err)
	}
	return tag.Value(append([]byte{0xEE, 0xEE}, wire...), 1)
}

func TestEveryTypeInEveryOrder(t *testing.T) {
	for _, c := range []struct {
		kind string
		want any
		wire [4]string // in the orders of Orders
	}{
		{"int16", int64(-2), [4]string{"FFFE", "FFFE", "FEFF", "FEFF"}},
		{"uint16", int64(65534), [4]string{"FFFE", "FFFE", "FEFF", "FEFF"}},
		{"int32", int64(-16909061), [4]string{"FEFDFCFB", "FCFBFEFD", "FDFEFBFC", "FBFCFDFE"}},
		{"uint32", int64(0xFEFDFCFB), [4]string{"FEFDFCFB", "FCFBFEFD", "FDFEFBFC", "FBFCFDFE"}},
		{"float32", 72.4, [4]string{"4290CCCD", "CCCD4290", "9042CDCC", "CDCC9042"}},
		{"float32", nil, [4]string{"7FC00000", "00007FC0", "C07F0000", "0000C07F"}},
		{"int64", int64(0x0102030405060708), [4]string{"0102030405060708", "0708050603040102", "0201040306050807", "0807060504030201"}},
		{"uint64", uint64(0xF102030405060708), [4]string{"F102030405060708", "070805060304F102", "02F1040306050807", "08070605040302F1"}},
		{"float64", 72.4, [4]string{"405219999999999A", "999A999919994052", "5240991999999A99", "9A99999999195240"}},
		{"string", "°C", [4]string{"B04320200041", "B04320200041", "43B020204100", "43B020204100"}},
	} {
		for i, order := range Orders {
			wire, _ := hex.DecodeString(c.wire[i])
			config := TagConfig{Type: c.kind, Order: order}
			if c.kind == "string" {
				config.Length = len(wire) / 2
			}
			if got := decode(t, config, wire); got != c.want {
				t.Errorf("%s %s: got %v, want %v", c.kind, order, got, c.want)
			}
		}
	}
}

func TestBitsCountFromTheLowest(t *testing.T) {
	for bit := range 16 {
		if got := decode(t, TagConfig{Bit: &bit}, []byte{0x80, 0x02}); got != (bit == 1 || bit == 15) {
			t.Errorf("bit %d is %v", bit, got)
		}
	}
}

func TestScalingGivesWhatExactArithmeticWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	scales, offsets := []string{"0.1", "0.01", "0.001", "-0.05", "1.8", "0.0625", "10", "1"}, []string{"0", "-273.15", "32", "0.5", "-40"}
	exact := func(text string) (*big.Rat, float64) {
		r, _ := new(big.Rat).SetString(text)
		f, _ := r.Float64()
		return r, f
	}
	for range 5000 {
		raw := int32(random.Uint32()) >> random.IntN(32)
		scale, roughScale := exact(scales[random.IntN(len(scales))])
		offset, roughOffset := exact(offsets[random.IntN(len(offsets))])
		product, _ := exact(strconv.Itoa(int(raw)))
		want, _ := product.Add(product.Mul(product, scale), offset).Float64()
		got := decode(t, TagConfig{Type: "int32", Scale: &roughScale, Offset: roughOffset}, binary.BigEndian.AppendUint32(nil, uint32(raw)))
		if value.Float(got) != want {
			t.Fatalf("%d * %v + %v gave %v, not %v", raw, roughScale, roughOffset, got, want)
		}
	}
	if got := decode(t, TagConfig{Type: "float32", Scale: new(1.8), Offset: 32}, []byte{0x42, 0x90, 0xCC, 0xCD}); got != 162.32 {
		t.Errorf("72.4 °C is %v °F", got)
	}
}

func TestAWholeScaleKeepsEveryDigitOf64Bits(t *testing.T) {
	for _, c := range []struct {
		kind          string
		raw           uint64
		scale, offset float64
		want          any
	}{
		{"uint64", 1<<53 + 1, 1, 2, int64(1<<53 + 3)},
		{"uint64", 1<<64 - 1, 1, -1, uint64(1<<64 - 2)},
		{"uint64", 1<<60 + 1, 10, 0, uint64(10<<60 + 10)},
		{"uint64", 3, 1, -5, int64(-2)},
		{"int64", 1<<53 + 1, -3, 0, int64(-3<<53 - 3)},
		{"uint64", 1 << 63, 4, 0, float64(1 << 65)},
		{"uint64", 724, 0.1, 0, 72.4},
	} {
		if got := decode(t, TagConfig{Type: c.kind, Scale: &c.scale, Offset: c.offset}, binary.BigEndian.AppendUint64(nil, c.raw)); got != c.want {
			t.Errorf("%s %d * %v + %v gave the %T %v", c.kind, c.raw, c.scale, c.offset, got, got)
		}
	}
}
