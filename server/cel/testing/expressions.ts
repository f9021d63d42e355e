// Random expressions over every library. `$type` in a form is a hole for another expression.
import { ORDINARY, TEXTS } from "./texts.ts";

const lines = (text: string) => text.trim().split(/\s*(?:\n| ; )\s*/);
const each = (names: string, form: (name: string) => string) => names.split(" ").map(form);

const LEAVES = {
  bool: lines("true ; false ; object.spec.enableServiceLinks"),
  int: lines(`0 ; 1 ; 2 ; 3 ; -1 ; 7 ; -12 ; 0x1F ; 1000 ; 4294967296 ; 9007199254740993 ; 9223372036854775807
    -9223372036854775808 ; object.spec.terminationGracePeriodSeconds ; object.spec.containers[0].ports[0].containerPort`),
  small: lines("0 ; 1 ; 2 ; 3 ; 4 ; -1 ; 9"),
  uint: lines("0u ; 1u ; 2u ; 7U ; 0xffu ; 9223372036854775808u ; 18446744073709551615u"),
  double:
    lines(`0.0 ; 1.0 ; -1.0 ; 0.5 ; 2.5 ; -3.75 ; .1 ; 1e3 ; 1234567.125 ; 1e-7 ; 1e21 ; 1.7e308 ; 9007199254740992.0
    9223372036854775808.0 ; double("NaN") ; double("-Inf")`),
  string: [
    ...ORDINARY.map((text) => JSON.stringify(text)),
    ...lines(
      String.raw`'\x41\101\u00e9' ; r'\d' ; """a"b""" ; object.spec.containers[0].image ; object.metadata.labels.constructor`,
    ),
  ],
  bytes: lines(String.raw`b"" ; b"abc" ; b"\xff\000" ; b'é'`),
  ints: lines("[1, 2, 3] ; [3, 1, 3] ; [0] ; [1].filter(x, false)"),
  strings: lines(`["a", "b"] ; ["b", "", "b"] ; object.spec.containers[0].args`),
  doubles: lines("[1.5, 0.5] ; [2.0]"),
  map: lines(`{"a": 1, "b": 2} ; {"constructor": 1, "__proto__": 2}`),
  key: lines(`"a" ; "b" ; "constructor" ; "__proto__" ; "toString" ; "app"`),
  field: lines("a ; app ; constructor ; toString ; name ; length ; labels"),
  part: lines(`object.metadata.labels ; object.spec.containers ; object.spec.containers[0] ; object.spec.priority ; oldObject
    object.spec.containers[0].name`),
  optional: lines("optional.of(1) ; optional.ofNonZeroValue(0)"),
  timestamp: lines(`timestamp("2024-02-29T23:59:59.5Z") ; timestamp("1969-07-20T20:17:40-05:00")`),
  duration: lines(`duration("90m") ; duration("-1.5s")`),
  quantity: lines("quantity($quantityText)"),
  ip: lines("ip($ipText)"),
  cidr: lines("cidr($cidrText)"),
  url: lines("url($urlText)"),
  semver: lines("semver($semverText) ; semver($semverText, true)"),
  format: each(
    "dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix labelValue",
    (name) => `format.${name}()`,
  ),
  order: lines("< ; <= ; > ; >= ; == ; !="),
  arithmetic: lines("+ ; - ; * ; /"),
  comparison: lines("isLessThan ; isGreaterThan"),
  getter: each(
    "FullYear Month Date DayOfMonth DayOfWeek DayOfYear Hours Minutes Seconds Milliseconds",
    (name) => `get${name}`,
  ),
};

// Keep `dyn` out of an optional item, as in `[?dyn(x)]`: the API server panics while it compiles that.
const FORMS = {
  bool: [
    ...each("int uint double string bytes bool timestamp duration", (type) => `($${type} $order $${type})`),
    ...each("ints map optional quantity ip cidr url semver", (type) => `($${type} == $${type})`),
    ...each("Unspecified Loopback LinkLocalMulticast LinkLocalUnicast GlobalUnicast", (name) => `$ip.is${name}()`),
    ...each("contains intersects equivalent", (name) => `sets.${name}($ints, $ints)`),
    ...each("uuid byte date datetime", (name) => `format.${name}().validate($${name}Text).hasValue()`),
    ...lines(`!($bool) ; ($bool && $bool) ; ($bool || $bool) ; ($bool || $bool && $bool) ; ($bool ? $bool : $bool)
      ($int < $double) ; ($uint >= $int) ; ($double > $uint) ; (dyn($any) $order dyn($any)) ; (type($any) == type($any))
      ($int in $ints) ; ($string in $strings) ; ($key in $map) ; ($key in $part) ; (dyn($any) in [1, 2]) ; has($part.$field) ; has($map.$field)
      has($part.?$field.$field) ; $part.?$field.hasValue() ; $part[?$key].hasValue() ; $optional.hasValue() ; bool($boolText)
      optional.ofNonZeroValue($any).hasValue() ; (dyn($any) in {1: 1, 2: 2})
      $string.contains($string) ; $string.startsWith($string) ; $string.endsWith($string) ; $string.matches($regexText)
      $ints.all(x, 6 / x > $small) ; $ints.exists(x, 6 / x == $small) ; $ints.exists_one(x, x > $small) ; $map.all(k, k != $key)
      $ints.all(i, x, i < x) ; $map.exists(k, v, k == $key && v > $small) ; $ints.existsOne(i, x, i == x) ; $ints.isSorted() ; $strings.isSorted()
      isQuantity($quantityText) ; $quantity.isInteger() ; $quantity.$comparison($quantity) ; isURL($urlText)
      isIP($ipText) ; ip.isCanonical($ipText) ; isCIDR($cidrText) ; $cidr.containsIP($ip) ; $cidr.containsIP($ipText)
      $cidr.containsCIDR($cidr) ; $cidr.containsCIDR($cidrText) ; isSemver($semverText) ; isSemver($semverText, $bool)
      $semver.$comparison($semver) ; format.named($nameText).hasValue() ; format.uri().validate($urlText).hasValue()`),
  ],
  int: lines(`($int $arithmetic $int) ; ($int % $int) ; -($int) ; ($small + $small * $small) ; ($bool ? $int : $int)
    int($double) ; int($uint) ; int($numberText) ; int($timestamp) ; size($string) ; $bytes.size() ; size($ints) ; $map.size()
    $ints[$small] ; $map[$key] ; $map.$field ; $ints.sum() ; $ints.min() ; $ints.max() ; $ints.indexOf($int) ; $strings.lastIndexOf($string)
    $string.indexOf($string) ; $string.indexOf($string, $small) ; $string.lastIndexOf($string) ; $string.lastIndexOf($string, $small)
    $optional.orValue($int) ; $optional.value() ; $timestamp.$getter() ; $timestamp.$getter($zoneText) ; $duration.$getter()
    $quantity.asInteger() ; sign($quantity) ; $quantity.compareTo($quantity) ; $ip.family() ; $cidr.prefixLength()
    $semver.major() ; $semver.minor() ; $semver.patch() ; $semver.compareTo($semver)`),
  uint: lines(
    "($uint $arithmetic $uint) ; ($uint % $uint) ; uint($int) ; uint($double) ; uint($numberText) ; [$uint, $uint].sum()",
  ),
  double: lines(`($double $arithmetic $double) ; -($double) ; double($int) ; double($uint) ; double($numberText)
    $doubles.sum() ; $doubles.max() ; $quantity.asApproximateFloat()`),
  string: [
    ...each("int uint double bool bytes timestamp duration ip cidr", (type) => `string($${type})`),
    ...each("Scheme Host Hostname Port EscapedPath", (name) => `$url.get${name}()`),
    ...lines(`($string + $string) ; $string.charAt($small) ; $string.lowerAscii() ; $string.upperAscii() ; $string.trim()
      $string.replace($string, $string) ; $string.replace($string, $string, $small) ; $string.substring($small)
      $string.substring($small, $small) ; $strings.join() ; $strings.join($string) ; strings.quote($string) ; $strings.min()
      $string.find($regexText) ; "%s".format([$any]) ; "%s and %d%%".format([[$any], $int]) ; "%x %o %b".format([$string, $uint, $int])
      "%f %.2f %.0f".format([$double, $double, $double]) ; "%e".format([$double]) ; $clauseText.format([dyn($any)])
      $part.?$field.?$field.orValue("none")`),
  ],
  bytes: lines("bytes($string) ; ($bytes + $bytes)"),
  ints: lines(`[$int, $int] ; [?$optional.or($optional), $small] ; ($ints + $ints) ; $ints.map(x, x * $small) ; $ints.map(x, x > $small, x + 1)
    $ints.filter(x, x != $int) ; $ints.transformList(i, x, i + x) ; $ints.transformList(i, x, i > 0, x) ; $ints.sort() ; $ints.reverse()
    $ints.distinct() ; $ints.slice($small, $small) ; [$ints, $ints].flatten() ; lists.range($small) ; $ints.sortBy(x, -x)
    optional.unwrap([$optional, $optional]) ; [$optional].unwrapOpt() ; $ints.map(x, $ints.map(x, x).size() + x)`),
  strings:
    lines(`[$string, $string] ; $string.split($string) ; $string.split($string, $small) ; $string.findAll($regexText)
    $string.findAll($regexText, $small) ; $map.map(k, k).sort() ; $strings.sort() ; $format.validate($nameText).orValue([])
    $url.getQuery()[?$key].orValue(["none"])`),
  doubles: lines("[$double, $double] ; $ints.map(x, double(x))"),
  map: lines(`{$key: $int, "c": $int} ; {?"a": $optional.or($optional)} ; $map.transformMap(k, v, v + $small) ; $map.transformMap(k, v, k != $key, v)
    $map.transformMapEntry(k, v, {k + "x": v}) ; $strings.transformMapEntry(i, x, {x: i})`),
  optional:
    lines(`optional.of($int) ; optional.ofNonZeroValue($int) ; $map.?$field ; $map[?$key] ; $ints[?$small] ; $ints.first() ; $ints.last()
    $optional.or($optional) ; $optional.optMap(x, x + $int) ; $optional.optFlatMap(x, $ints[?x]) ; optional.of($map).$field`),
  timestamp: lines("timestamp($datetimeText) ; timestamp($int) ; ($timestamp + $duration) ; ($timestamp - $duration)"),
  duration:
    lines(`duration($durationText) ; ($duration + $duration) ; ($duration - $duration) ; ($timestamp - $timestamp)
    [$duration, $duration].sum()`),
  quantity: lines("$quantity.add($quantity) ; $quantity.sub($quantity) ; $quantity.add($small) ; $quantity.sub($int)"),
  ip: lines("$cidr.ip() ; ip($ipText)"),
  cidr: lines("$cidr.masked() ; cidr($cidrText)"),
};

/** Those whose values can be written back as literals. */
const PLAIN = "bool int uint double string bytes ints strings doubles map optional timestamp duration".split(" ");
const ALL_FORMS = PLAIN.flatMap((type) => FORMS[type]);

export const POD = {
  metadata: { labels: { app: "shop", constructor: "ada" } },
  spec: {
    containers: [{ name: "web", image: "example.com/web:1.2", args: ["-v", "a"], ports: [{ containerPort: 80 }] }],
  },
};

/** Every form comes outermost in its turn, so a few hundred reach them all. */
export function generateExpressions(count: number, seed: number): string[] {
  const random = () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
  const pick = (items) => items[Math.floor(random() * items.length)];

  /** Now and then with a character lost, doubled or changed. */
  function text(kind: string): string {
    const chars = Array.from(pick(TEXTS[kind]) as string);
    const index = Math.floor(random() * chars.length);
    if (random() < 0.2) chars[index] = pick(["", "", `${chars[index] ?? ""}`.repeat(2), ..."019a.:/-+% ".split("")]);
    return JSON.stringify(chars.join(""));
  }

  function hole(type: string, depth: number): string {
    if (type.endsWith("Text")) return text(type.slice(0, -4));
    if (type === "any") return hole(pick(PLAIN), depth);
    // Never a map, whose keys Go would list in a random order.
    if (PLAIN.includes(type) && random() < 0.02) return `dyn(${hole(pick(PLAIN.filter((one) => one !== "map")), 0)})`;
    return fill(pick(depth > 0 && FORMS[type] && random() < 0.6 ? FORMS[type] : LEAVES[type]), depth - 1);
  }

  const fill = (form: string, depth: number) => form.replace(/\$([a-zA-Z]+)/g, (_, type) => hole(type, depth));
  return Array.from({ length: count }, (_, index) => fill(ALL_FORMS[index % ALL_FORMS.length], pick([0, 1, 1, 2, 3])));
}
