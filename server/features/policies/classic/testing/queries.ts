// Queries whose answers Kyverno's CLI gives. They read `a`.
export const A = {
  n: null,
  s: "x",
  e: "",
  i: 3,
  big: 123456789,
  t: true,
  l: [{ x: 1 }, { y: 2 }, { x: null }, 3, null],
  o: { p: { x: 1 }, q: { y: 2 } },
  nums: [3, 1.5, 2],
  words: ["b", "B", "a"],
  people: [
    { n: "b", k: 2 },
    { n: "a", k: 2 },
    { n: "c", k: 1 },
  ],
  nested: [[1, [2]], [3]],
  html: { z: "<&>", a: 1e21 },
};

/** Written with ´ for the backtick, and set apart by a line or by `;;`. */
const listOf = ({ raw }) =>
  raw[0]
    .replaceAll("´", "`")
    .split(/\n|;;/)
    .map((query) => query.trim())
    .filter(Boolean);

const paths = listOf`
a.z ;; a.z.y ;; a.n.y ;; a.s.y ;; a.z || 'd' ;; a.n || a.z ;; a.z && 'd' ;; a.s && a.z ;; !(a.z) ;; a.z == 'd' ;; a.z[0]
a.z[] ;; a.z[*].x ;; a.z[?x] ;; a.z.* ;; a.l[].x ;; a.l[*].x ;; a.l[?x] ;; a.l[?y==´2´].x ;; a.o.*.x ;; [a.z, a.s] ;; a.{k: z}
a.z | to_string(@) ;; a | z ;; a | o.z ;; a.l[0].z ;; a.z[0:1] ;; a.z.[x] ;; a.n.[x] ;; a.n | [@] ;; a.n.to_string(@) ;; a.z.to_string(@)
a.constructor ;; a.o.__proto__ ;; a.l.length ;; a.s.length ;; a.l[-1] ;; a.l[9] ;; a.l[-9] ;; a.s[0] ;; a.s[0:1] ;; a.e || 'd' ;; ´0´ || a.s
a.nums[::-1] ;; a.nums[1:] ;; a.nums[:-1] ;; a.nums[9:] ;; a.nums[-9:9:2] ;; a.nums[9:-9:-2] ;; a.nums[::0] ;; a.nums[2:1] ;; a.nums[:0:-1]
a.nested[] ;; a.nested[][] ;; a.nested[*][0] ;; a.l[].to_string(@) ;; a.l[].[x] ;; a.l[?!x] ;; !a.s ;; a.s < 'y' ;; a.i <= ´3´ ;; a.i > a.z
length(a.z)[] ;; length(a.z)[?x] ;; length(a.z).* ;; length(a.z)[*] ;; length(a.z) || 'd' ;; a.s || length(a.z) ;; a.l[].length(@) ;; a.l[?length(@)]
length(a.z) | 'd' ;; !(length(a.z)) ;; length(a.z) == ´1´ ;; [length(a.z)] ;; length(a.z) && 'd' ;; a.l[].length(@)[] ;; a.o.*.length(z)
a.n || 'a\\b\'c' ;; a.n || ´"x"´ ;; a.o == a.o ;; a.i == ´3.0´ ;; a.nums == ´[3, 1.5, 2]´ ;; a.html ;; a.people[?k==´2´].n | [0] ;; a.n || ´[]´ || a.s
`;

const standard = listOf`
abs(´-2´) ;; abs(a.s) ;; avg(a.nums) ;; ceil(´1.2´) ;; floor(´-1.2´) ;; type(a.z) ;; type(a.l) ;; type(a.t) ;; not_null(a.z, a.n, a.s) ;; not_null(a.z)
to_array(a.n) ;; to_array(a.nums) ;; to_number('1e3') ;; to_number(' 1') ;; to_number('') ;; to_number('.5') ;; to_number(a.t) ;; to_number(a.z) ;; to_number('1Gi')
to_string(a.html) ;; to_string(a.big) ;; to_string(a.z) ;; length('é😀') ;; length(a.o) ;; length(a.i) ;; length(a.z) ;; contains(a.words, 'a') ;; contains('abc', 'b')
contains('a1', ´1´) ;; contains(a.z, 'b') ;; contains(a.nums, ´3´) ;; contains(a.l, a.z) ;; contains(a.words, a.o) ;; starts_with(a.z, 'x') ;; starts_with(a.s, '') ;; ends_with('abc', 'bc')
join(',', a.words) ;; join(',', a.nums) ;; join(',', ´[]´) ;; join(',', a.z) ;; reverse('aé😀') ;; reverse(a.nums) ;; map(&x, a.l) ;; map(&x, a.z) ;; sort(keys(a.o)) ;; keys(a.z)
values(a.o.p) ;; values(a.l) ;; merge(a.o.p, a.o.q) ;; merge(a.o) ;; sort(a.words) ;; sort(a.nums) ;; sort(a.l) ;; min(a.nums) ;; max(a.words) ;; max(´[]´)
sort_by(a.people, &k) ;; sort_by(a.l, &x) ;; min_by(a.people, &n) ;; max_by(a.people, &k) ;; max_by(´[]´, &k) ;; max_by(a.people, &z) ;; max_by(a.people[:1], &z) ;; sort_by(a.people[:1], &z)
lookup(a.o, 'p') ;; lookup(a.o, 'constructor') ;; lookup(a.o, ´1´) ;; lookup(a.nums, ´1´) ;; lookup(a.nums, ´-1´) ;; lookup(a.nums, ´0.5´) ;; lookup(a.nums, 'length')
items(a.o, 'k', 'v') ;; items(a.nums, 'k', 'v') ;; items(a.o, 'k', 'v')[?k=='p'].v ;; length(items(a.o, 'k', 'v')) ;; items(a.z, 'k', 'v')
object_from_lists(a.words, a.nums[:2]) ;; object_from_lists(a.nums, a.words) ;; object_from_lists(a.l, a.l) ;; object_from_lists(['__proto__'], [a.s])
label_match(a.o.p, a.l[0]) ;; label_match(a.o.p, a.o.q) ;; label_match(a.z, a.o.p)
`;

const strings = listOf`
compare('a', 'b') ;; compare('b', 'b') ;; equal_fold('Éa', 'éA') ;; to_upper('aßé') ;; to_lower('AΣİ') ;; to_boolean('TRUE') ;; to_boolean('no') ;; to_upper(a.z)
replace('aaa', 'a', 'b', ´2´) ;; replace('aaa', 'a', 'b', ´0´) ;; replace('abc', '', '-', ´2´) ;; replace('aaa', 'a', '$&', ´-1´) ;; replace_all('abc', '', '-') ;; replace_all('', '', '-')
split('a,b,', ',') ;; split('', ',') ;; split('a😀', '') ;; split('', '') ;; split(a.z, ',') ;; trim('xyaxy', 'yx') ;; trim(' a ', '') ;; trim('xx', 'x') ;; trim_prefix('aab', 'a')
truncate('a😀b', ´2´) ;; truncate('abc', ´-1´) ;; truncate('abc', ´9´) ;; path_canonicalize('//a/./b/../c/') ;; path_canonicalize('') ;; path_canonicalize('../a/..') ;; path_canonicalize('/..') ;; path_canonicalize('./')
pattern_match('a*c?', 'abbcd') ;; pattern_match('a?', 'a') ;; pattern_match('', '') ;; pattern_match('1*', ´12´) ;; pattern_match('?', '😀') ;; pattern_match('*', a.z)
regex_match('^\d+$', ´12´) ;; regex_match('^123456790$', a.big) ;; regex_match('(', 'a') ;; regex_match('a\\b', 'a\b') ;; regex_match('(?i)^A', 'a') ;; regex_match('a', a.z)
regex_replace_all('(a)(x)?', 'bab', '[$1|$2|$3|$1x|$$|$|$0]') ;; regex_replace_all('(?P<n>a)', 'ba', '$n$n') ;; regex_replace_all('a*', 'baac', '-') ;; regex_replace_all('1', ´1.5´, ´2´)
regex_replace_all_literal('(a)', 'aa', '$1') ;; length(random('[a-z]{5}')) ;; random('') ;; random('abc') ;; regex_match('^(ab|cd)x$', random('(ab|cd)x')) ;; length(random('(a[0-9]){3}')) ;; random('(a') ;; random('*')
base64_decode('aGk=') ;; base64_decode('aGk') ;; base64_decode('a!==') ;; base64_encode('é') ;; md5('a') ;; sha1('a') ;; sha256('é') ;; parse_json('[1, null]') ;; parse_json('x') ;; parse_json('')
parse_yaml('a: [yes, 010, ~, 1e3, 2001-01-01]') ;; parse_yaml('') ;; parse_yaml('a: [') ;; parse_yaml('1: b') ;; parse_yaml('x')
image_normalize('nginx') ;; image_normalize('a/b:1') ;; image_normalize('localhost/a') ;; image_normalize('r.io:5/a') ;; image_normalize('A') ;; image_normalize('') ;; image_normalize('a:b:c')
image_normalize(join('', ['a:1@sha256:', sha256('')])) ;; image_normalize('Host/a') ;; image_normalize('a@sha256:1')
is_external_url('http://127.0.0.1:80/a') ;; is_external_url('https://192.0.2.1') ;; is_external_url('http://172.20.0.1') ;; is_external_url('http://[::1]') ;; is_external_url('http://[::ffff:10.0.0.1]') ;; is_external_url('http://%')
`;

const OPERANDS = ["`7`", "`0.3`", "`0`", "'10Gi'", "'250m'", "'0'", "'1h30m'", "'1.5Mi'", "a.s"];
const arithmetic = [
  ...["add", "subtract", "multiply", "divide", "modulo"].flatMap((name) =>
    OPERANDS.flatMap((a) => OPERANDS.map((b) => `${name}(${a}, ${b})`)),
  ),
  ...listOf`
sum(a.nums) ;; sum(['1Gi', '512Mi']) ;; sum(['1s', '1ms']) ;; sum(´[]´) ;; sum([a.s]) ;; sum(a.l) ;; round(´2.345´, ´2´) ;; round(´-2.5´, ´0´) ;; round(´1´, ´0.5´) ;; divide('1k', ´3´)
divide('1e3', ´7´) ;; multiply('1Gi', ´1e7´) ;; add('1e3', '1e3') ;; modulo(´-7´, ´2´) ;; subtract('1ms', '999us') ;; add(a.i, a.i) ;; divide('1Gi', ´3´) ;; divide('1.5Gi', ´7´)
`,
];

const RANGES = listOf`>=1.2.0 ;; >= 1.2.0 <2.0.0 ;; <1.0.0 || >1.2.2 ;; 1.2.x ;; 1.x ;; >1.1.x ;; <=1.x ;; !=1.3.x ;; !1.2.3 ;; ==1.2.3 ;; 1.2 ;; ~1.2.3 ;; || 1.2.3 ;; <1.x.x ;; v1.2.3`;
const versions = ["1.2.3", "2.0.0-rc.1", "v1"].flatMap((version) =>
  RANGES.map((range) => `semver_compare('${version}', '${range}')`),
);

const times = listOf`
time_add('2021-01-02T15:04:05.5-07:00', '90m') ;; time_add('2021-01-02', '1h') ;; time_add('2021-01-02T15:04:05Z', '1d') ;; time_utc('2021-01-02T23:04:05-07:00')
time_diff('2021-01-02T15:04:05Z', '2021-01-01T15:04:04.5Z') ;; time_diff('0001-01-01T00:00:00Z', '2021-01-01T00:00:00Z') ;; time_to_cron('2021-01-02T23:04:05-07:00')
time_before('2021-01-02T15:04:05Z', '2021-01-02T15:04:05-01:00') ;; time_after('2021-01-02T15:04:05Z', '2021-01-02T15:04:05Z') ;; length(time_now_utc())
time_between('2021-01-02T00:00:00Z', '2021-01-01T00:00:00Z', '2021-01-03T00:00:00Z') ;; time_truncate('2021-01-02T17:04:05+05:30', '2h') ;; time_truncate('2021-01-02T17:04:05Z', '0s')
time_since('', '2021-01-02T15:04:05Z', '2021-01-10T03:14:05Z') ;; time_since('Mon Jan _2 15:04:05 MST 2006', 'Mon Jan  2 15:04:05 MST 2021', 'Mon Jan 10 03:14:16 MST 2021')
time_parse('1702691171', '1702691171') ;; time_parse('1', 'x') ;; time_parse('2006-01-02', '2021-02-30') ;; time_parse('02/Jan/06 3:04PM -0700', '05/mar/70 12:30AM +0530')
time_parse('January 2, 2006', 'March 7, 2024') ;; time_parse('2006-01-02T15:04:05Z07:00', '2021-01-02T15:04:05.123Z') ;; time_parse('2006 002', '2024 061') ;; time_parse('2006-01-02 15:04:05.000', '2021-01-02 03:04:05.1')
time_parse('2006-01-02', '2021-01-02 x') ;; time_since('15:04', '09:30', '10:00') ;; time_parse('Monday, 02-Jan-06 15:04:05 MST', 'Friday, 01-Jan-21 00:00:00 UTC') ;; time_parse('2006-01-02 -07', '2021-01-02 -03')
`;

export const QUERIES = [...paths, ...standard, ...strings, ...arithmetic, ...versions, ...times];
