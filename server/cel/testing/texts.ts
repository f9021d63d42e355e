// Strings for the functions that parse one: ordinary ones, and those at the edges of each syntax.
const words = (text: string) => ["", ...text.trim().split(/\s+/)];

export const ORDINARY = [
  "",
  "a",
  "b",
  ",",
  "a,b,,c",
  "banana",
  "an",
  " Hi\tThere\n",
  "éÉ😀a😀",
  "\uffff",
  "\u0085x\ufeff",
  'a"\\',
  "12 ab 345",
];

export const TEXTS = {
  bool: words("true false True FALSE t F 1 0 yes tRUE"),
  number: words(
    "0 42 -7 +7 007 1.5 .5 5. 1e3 1E-2 1e999 0x10 1_000 inf -Infinity NaN 9223372036854775807 9223372036854775808 18446744073709551615",
  ),
  regex: words(
    String.raw`a an* ^a a$ [0-9]+ \d+ \w* (a|b)+ (?i)hi \bab\b . .* a*? [[:alpha:]]+ \pL (?s).+ (?P<n>a) a{2} ( \1 (?=a) [^a] \s \z`,
  ),
  clause: words("%s %d %x %X %o %b %f %.1f %e %.3e %.20e %z % %% %s%s a%.2sb"),
  duration: words(
    "0 1s 1h30m -1.5h +2m 100ms 1us 1µs 7ns .5s 1.s 1d 1 1h1h 0.000000001s 2562047h 2562048h 1.123456789123s",
  ),
  datetime:
    words(`2024-02-29T12:00:00Z 2023-02-29T12:00:00Z 2021-03-14T09:59:59.999999999Z 1999-12-31T23:59:59+05:30 0001-01-01T00:00:00Z
    9999-12-31T23:59:59Z 1969-12-31T23:59:59.25Z 2024-01-01t00:00:00z 2024-01-01T24:00:00Z 2024-01-01T00:00:60Z 2024-01-01`),
  date: words("2024-02-29 2023-02-29 2024-13-01 0001-01-01 2024-1-1"),
  zone: words(
    "UTC America/New_York Asia/Kathmandu Europe/London Australia/Sydney +05:30 -08:00 -00:30 02:00 Mars/Olympus",
  ),
  uuid: words("123e4567-e89b-12d3-a456-426614174000 123E4567E89B12D3A456426614174000 123e4567"),
  byte: words("aGk= aGVsbG8h YQ== YQ a-_b ===="),
  quantity:
    words(`0 1 -1 +5 100m 1000m 1.5 0.1 1.0 2k 50M 1G 9E 10E 1Ki 128Mi 1.5Gi 1Ti 7Ei 8Ei 1e3 1E-3 12e6 5u 1n 0.1n 1K Mi .5 5.
    9223372036854775807 999999999999999999`),
  ip: words(`127.0.0.1 10.1.2.3 0.0.0.0 255.255.255.255 169.254.1.1 224.0.0.1 224.0.1.1 192.168.0.1 010.0.0.1 1.2.3 :: ::1 fe80::1 fe80::1%eth0
    ff02::1 ff12::1 ff05::2 2001:db8::1 2001:DB8::1 2001:db8:0:0:1:0:0:1 1:0:2:3:4:5:6:7 1:2:3:4:5:6:7:: ::ffff:1.2.3.4 ::ffff:102:304 ::1.2.3.4`),
  cidr: words(
    "10.0.0.0/8 10.1.2.3/8 10.1.0.0/16 0.0.0.0/0 127.0.0.1/32 192.168.0.1/24 10.0.0.0/33 10.0.0.0/08 ::/0 ::1/128 2001:db8::/32 2001:db8::1/64 fe80::/10 ::ffff:1.2.3.4/120",
  ),
  url: words(`https://example.com https://example.com:8443/a/b?a=1&b=2&a=3#top HTTP://User:pw@Example.com:/ /path /a%2Fb/é?a=x+y%21&b //host/path
    ///x https://[::1]:80/ https://[fe80::1%25en0]/ mailto:a@b example.com * https://a/b"c%20d https://a?a=1;b=2&app=%zz https://a#b
    file:///etc/hosts https://é.com/{x} https://a%41/ /x?__proto__=1&constructor=2 https://a:b:80 /a#%zz`),
  semver:
    words(`1.0.0 1.2.3 1.10.0 2.0.0 v1.2.3 1.2 v1 01.02.03 1.0.0-alpha 1.0.0-alpha.1 1.0.0-alpha.beta 1.0.0-2 1.0.0-11 1.0.0-01 1.0.0+b.1
    1.0.0-rc.1+b 1.0-rc 1.0.00-a 1.2.3.4`),
  name: words(
    `a my-name my-name- 1abc a.b a.b- A_b -a a/b example.com/Name /a a/ a/b/c A.com/x uuid dns1123Label constructor ${"a".repeat(64)} ${"a.".repeat(127)}a`,
  ),
};
