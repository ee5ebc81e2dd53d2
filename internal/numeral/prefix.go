package numeral

// DecimalPrefix returns the longest start of text that is a decimal number,
// which is the part that JavaScript's parseFloat reads.
func DecimalPrefix(text string) string {
	skipSign := func(i int) int {
		if i < len(text) && (text[i] == '+' || text[i] == '-') {
			return i + 1
		}
		return i
	}
	skipDigits := func(i int) int {
		for i < len(text) && text[i]-'0' <= 9 {
			i++
		}
		return i
	}
	start := skipSign(0)
	end := skipDigits(start)
	digits := end - start
	if end < len(text) && text[end] == '.' {
		end = skipDigits(end + 1)
		digits = end - start - 1
	}
	if digits == 0 {
		return ""
	}
	if end < len(text) && text[end]|0x20 == 'e' {
		if power := skipSign(end + 1); skipDigits(power) > power {
			end = skipDigits(power)
		}
	}
	return text[:end]
}
