package textfmt

import (
	"strconv"
	"time"
)

const secondsPerDay = 86400

var perSecond = [...]int64{0: 1, 3: 1e3, 6: 1e6, 9: 1e9}

// AppendDate appends a day since 1970-01-01 as YYYY-MM-DD.
func AppendDate(dst []byte, days int64) []byte {
	t := time.Unix(days*secondsPerDay, 0).UTC()
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	dst = appendPair(appendPair(dst, uint32(year)/100), uint32(year)%100)
	return appendPair(append(appendPair(append(dst, '-'), uint32(month)), '-'), uint32(day))
}

// AppendClock appends a time of day as HH:MM:SS and that many decimals: 0, 3, 6 or 9. A tick is the last of them.
func AppendClock(dst []byte, ticks int64, decimals int) []byte {
	size, unit := uint64(ticks), uint64(perSecond[decimals])
	if ticks < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds, fraction := size/unit, uint32(size%unit)
	if hours := seconds / 3600; hours < 100 {
		dst = appendPair(dst, uint32(hours))
	} else {
		dst = strconv.AppendUint(dst, hours, 10)
	}
	dst = appendPair(append(dst, ':'), uint32(seconds/60%60))
	dst = appendPair(append(dst, ':'), uint32(seconds%60))
	if decimals == 0 {
		return dst
	}
	dst = append(dst, ".000000000"[:1+decimals]...)
	for i := len(dst) - 1; fraction > 0; i, fraction = i-1, fraction/10 {
		dst[i] += byte(fraction % 10)
	}
	return dst
}

// AppendTimestamp appends ticks since 1970 as a date, a T and what AppendClock gives. It adds no zone.
func AppendTimestamp(dst []byte, ticks int64, decimals int) []byte {
	perDay := secondsPerDay * perSecond[decimals]
	days, clock := ticks/perDay, ticks%perDay
	if clock < 0 {
		days, clock = days-1, clock+perDay
	}
	return AppendClock(append(AppendDate(dst, days), 'T'), clock, decimals)
}
