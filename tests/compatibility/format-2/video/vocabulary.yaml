# The names from which a model tags events, and the words that stand in for a small model's tags.
# Tags say which sets are worth proposing to the judge. They reject nothing by themselves.
# Endings don't matter ("rotating" matches "rotate"), an article may stand inside a phrase ("switch the
# probe"), and the longest phrase wins.
field: ultrasound

# families:   manoeuvres that share one look alike, so one is never a distractor for another
#             unless their directions go apart
# directions: those that it can have; a single one is implied
# by_target:  done to another structure, it is visibly another step
# vague:      may be true of any clip, so it is no option in a set, unless all that the other clip
#             holds is in its contradicted_by; open_ended if it may stand for any of its families
# passive:    only looking, which is no action
# moves:      false if the picture may stand still
# seen:       hand, if it doesn't show on the scan
# measured_as: the manoeuvre of this list that it looks like in the picture, or nothing; needed only for
#             one that you add or rename, since those below are known by their names
manoeuvres:
  gain:
    words: [gain, brightness]
    families: [brightness]
    directions: [more, less]
  depth_gain:
    words: [time gain, time gain compensation, TGC, far gain, near gain, far field gain, near field gain]
    families: [brightness]
    directions: [more, less]
  colour_gain:
    words: [colour gain, color gain, doppler gain, colour scale, color scale, PRF, pulse repetition frequency]
    families: [doppler]
    directions: [more, less]
  depth:
    words: [depth]
    families: [scale]
    directions: [more, less]
  zoom_in: {words: [zoom, zoom in, magnify, magnification], families: [scale], directions: [less]}
  zoom_out: {words: [zoom out], families: [scale], directions: [more]}
  sector: {words: [sector width, sector size, sector angle, imaging sector, narrow the sector, widen the sector]}
  focus: {words: [focal zone, focal point, focal position, focal region, focus], families: [sharpness]}
  frequency: {words: [frequency], families: [sharpness], directions: [more, less]}
  processing:
    words: [harmonics, dynamic range, compound imaging, preset]
    families: [sharpness]
  change_probe:
    words: [switch probes, swap probes, switch transducers, swap transducers, different probe, switch to linear,
      switch to curvilinear, switch to curved, switch to phased array]
    families: [sharpness]
  optimise:
    words: [optimise, optimize, optimization, optimisation]
    families: [brightness, scale, sharpness]
    moves: false
    vague: true
    open_ended: true
  colour:
    words: [colour, color, colour doppler, color doppler, power doppler, doppler]
    families: [doppler]
    directions: ["on", "off"]
  spectral:
    words: [spectral, spectral doppler, pulsed wave, pulse wave, sample volume, waveform]
    families: [doppler]
  m_mode: {words: [M-mode]}
  freeze:
    words: [freeze, frozen, press freeze, capture, save, still image, still frame, static image,
      take a picture, take an image, store the image]
    families: [record]
    moves: false
  measure:
    words: [measure, measurement, caliper, calliper]
    families: [record]
    moves: false
  slide:
    words: [slide, glide, move, translate, drag, follow, trace, track]
    families: [travel]
    directions: &ways [headward, footward, along, medial, lateral, left, right, across, front, back]
    by_target: true
  sweep:
    words: [sweep, fan, scan through, scan back and forth, back and forth]
    families: [travel, pivot]
    directions: *ways
    by_target: true
  tilt:
    words: [tilt, angle, angulate, rock, heel-toe, toggle, aim the beam, direct the beam, steer]
    families: [pivot]
    directions: *ways
    by_target: true
  change_window:
    words: [intercostal approach, intercostal position, subcostal approach, change window, change approach,
      change acoustic window, change to intercostal, another window, adjacent window]
    families: [travel, pivot]
  rotate:
    words: [rotate, rotation, twist, turn the probe, turn the transducer, turn the scanner, pivot, change planes,
      clockwise, counterclockwise, anticlockwise, switch to transverse, switch to longitudinal,
      switch to sagittal, switch from, return to transverse,
      return to longitudinal, return to sagittal, go into transverse, go into longitudinal, go into sagittal,
      go into long axis, go into short axis, go into long section, go into cross-section]
    directions: [long_axis, short_axis]
  compress:
    words: [compress, compression, press, pressure, push]
  hold:
    words: [still, steady, stationary, hold position, hold the probe, maintain position, maintain probe position]
    moves: false
    vague: true
    contradicted_by: [slide, sweep, tilt, rotate, change_window]
  breathe_in:
    words: [deep breath, big breath, take a breath, breathe in, inspiration, inspiratory, inhale, sniff]
    families: [breath]
    directions: [more]
  breathe_out: {words: [breathe out, expiration, expiratory, exhale], families: [breath], directions: [less]}
  breathe:
    words: [breath hold, hold the breath, hold your breath, breathe, respiration, valsalva]
    families: [breath]
  move_joint:
    words: [flex, flexion, dorsiflex, plantarflex, dorsiflexion, plantarflexion, extend the knee, swallow,
      squeeze the calf]
  place:
    words: [place, position, start with, begin with, put, orient, align]
    families: [travel, pivot]
    directions: [long_axis, short_axis]
    moves: false
    by_target: true
    vague: true
  scan:
    words: [scan, survey, search, reposition, manoeuvre, maneuver, manipulate]
    families: [travel, pivot]
    directions: [long_axis, short_axis]
    moves: false
    by_target: true
    vague: true
    open_ended: true
  look:
    words: [look, watch, observe, inspect, identify, assess, evaluate, check, confirm, compare, differentiate,
      visualise, visualize, focus on, focus attention, keep the focus on, maintain focus on]
    families: [travel, pivot]
    moves: false
    vague: true
    passive: true
  gel: {words: [gel], seen: hand, moves: false}
  grip: {words: [grip, hand position], seen: hand, moves: false}
  move_patient:
    words: [roll, turn the patient, position the patient, reposition the patient, decubitus, supine, prone]
    seen: hand
    moves: false

# Directions go apart if they are opposite, or along different axes.
directions:
  more: {words: [increase, raise, up, boost, more, higher, deepen], opposite: less}
  less: {words: [decrease, reduce, lower, down, less, drop], opposite: more}
  "on": {words: [switch on, turn on, activate], opposite: "off"}
  "off": {words: ["off", deactivate], opposite: "on"}
  headward: {words: [superiorly, cranially, cephalad, proximally, upward, up], opposite: footward, axis: length}
  footward: {words: [inferiorly, caudally, caudad, distally, downward, down], opposite: headward, axis: length}
  along: {words: [up and down, superior to inferior, top to bottom, cephalad and caudad], axis: length}
  medial: {words: [medially], opposite: lateral, axis: width}
  lateral: {words: [laterally], opposite: medial, axis: width}
  left: {words: [leftward, patient's left], opposite: right, axis: width}
  right: {words: [rightward, patient's right], opposite: left, axis: width}
  across: {words: [side to side, medial to lateral, left and right], axis: width}
  front: {words: [anteriorly, ventrally], opposite: back, axis: thickness}
  back: {words: [posteriorly, dorsally], opposite: front, axis: thickness}
  long_axis: {words: [long axis, long section, longitudinal, sagittal, coronal], opposite: short_axis}
  short_axis: {words: [short axis, transverse, axial, cross-section, cross-sectional], opposite: long_axis}

# Per organ, its own name first, then its structures and signs. Synonyms share an entry, parted by /.
organs:
  liver: [liver/hepatic, portal vein/portal venous/porta hepatis, hepatic vein, caudate lobe, left lobe, right lobe,
    ligamentum teres/falciform ligament, Morison's pouch/hepatorenal]
  gallbladder: [gallbladder/gall bladder, gallstone, bile duct/CBD/common duct, cystic duct, Murphy's sign]
  pancreas: [pancreas/pancreatic, pancreatic head/head of the pancreas, pancreatic tail/tail of the pancreas,
    pancreatic body/body of the pancreas, uncinate process, pancreatic duct, splenic vein]
  spleen: [spleen/splenic]
  bowel: [bowel/intestine/GI tract, appendix/appendicitis, cecum/caecum, ileum/ileocecal, colon/sigmoid, duodenum,
    stomach/gastric/antrum/pylorus, jejunum, psoas]
  kidney: [kidney/renal, upper pole/superior pole, lower pole/inferior pole, renal pelvis/calyx/calyces,
    hydronephrosis, ureter]
  bladder: [bladder, ureteric jet/ureteral jet, prostate, trigone, void/voiding]
  uterus: [uterus/uterine/intrauterine, cervix, vagina, ovary/adnexa, endometrium, gestational sac, yolk sac,
    fetus/fetal/embryo/baby/crown-rump, placenta, amniotic fluid, pregnancy/gestation]
  heart: [heart/cardiac, left ventricle, right ventricle, atrium/atria, mitral, tricuspid, aortic valve,
    pericardium/pericardial, parasternal, papillary muscle]
  lung: [lung/pulmonary/aerated, thorax/thoracic/chest, pleura/pleural/pleural line, lung sliding, A-lines, B-lines,
    consolidation/air bronchogram, pneumothorax]
  aorta: [aorta/aortic, celiac/coeliac, superior mesenteric artery/SMA, iliac, vena cava/IVC, aneurysm]
  neck_vessels: [carotid, internal carotid/ICA, external carotid/ECA, carotid bulb, vertebral artery, jugular,
    subclavian]
  leg_veins: [femoral vein, popliteal, saphenous, peroneal vein/tibial vein,
    DVT/thrombus/thrombosis/venous compression]
  thyroid: [thyroid, isthmus, nodule]
  ankle: [Achilles, calcaneus/calcaneal, Kager's fat pad, gastrocnemius/soleus]
  knee: [knee, patella/patellar, suprapatellar, quadriceps, meniscus, collateral ligament/MCL]
  hip: [hip, trochanter/trochanteric, gluteus/gluteal, rectus femoris, iliotibial band, iliac spine/AIIS/ASIS]
  shoulder: [shoulder, supraspinatus/rotator cuff, biceps]
  eye: [eye/globe, optic nerve, retina]

# Anatomy that belongs to no one organ. "Follow the vein to its confluence" still tells a sonographer where the
# probe is, so a move to one of these joins no set of several organs.
structures: >
  artery arterial vein venous vessel vascular duct nerve tendon ligament joint cartilage capsule cortex valve
  chamber lobe pole gland node attachment insertion confluence bifurcation

# Words that could be said of any clip. An option needs others to count as having a target of its own.
generic: >
  probe transducer scanner beam operator sonographer patient clip video image imaging picture screen display
  ultrasound scan view window acoustic plane level region area portion part segment section side field anatomy
  anatomic anatomical structure organ target tissue landmark reference point finding appearance pattern
  interface orientation location position step phase action examination exam study procedure workflow
  show see visualise visualize visualization visibility look observe watch inspect identify locate localise
  localize localization find search assess assessment evaluate evaluation check confirm confirmation verify
  ensure determine establish obtain acquire acquisition get bring keep maintain make use perform apply change
  adjust improve include continue begin start complete finish return repeat transition document documentation
  record centre center central align alignment avoid miss cover coverage help allow need suggest demonstrate
  first second next final initial early previous same other another adjacent nearby surrounding additional
  further main primary key standard normal typical expected representative diagnostic systematic systematically
  sequentially continuous overall entire whole full fully correct correctly proper properly appropriate
  appropriately adequate good better best clear clearly true specific consistent small slight slightly slow
  slowly gentle gently one two multiple all each any both after before during within between across along
  toward towards around over under out up down back again more most only also no whether without via
  upper lower superior inferior medial lateral anterior posterior proximal distal left right mid midline deep
  superficial near far top bottom end extent length interest broad dedicated current prior subsequent immediately
  reliable setup placement identification baseline comparison come reach stay set switch ask support them about
  just like re non pre vs orthogonal perpendicular abdomen abdominal abnormal abnormality pathology
